"""Tagging: a tag for each token, and a target for each gold entity."""
