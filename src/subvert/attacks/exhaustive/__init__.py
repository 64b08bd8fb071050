"""The exhaustive check: every text that is one edit away."""
