"""T-PGD: a label-only attack by PGD on a proxy's embeddings (Yuan et al., ACL Findings 2023)."""
