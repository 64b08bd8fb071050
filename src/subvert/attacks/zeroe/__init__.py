"""Zéroe: random look-alike characters."""
