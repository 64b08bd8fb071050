"""Baselines that change one word at a time. See docs/attacks.md."""
