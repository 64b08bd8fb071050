"""BAE: words that a masked LM writes into a gap."""
