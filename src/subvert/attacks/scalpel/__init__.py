"""Scalpel: a guided search for the fewest one-character edits. See docs/attacks.md."""
