"""CWBA: white-box typos by substituting attachable subwords (Liu et al., EMNLP 2022)."""
