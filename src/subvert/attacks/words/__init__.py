"""Baselines that change one word at a time. See docs/baselines.md."""
