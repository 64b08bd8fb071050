"""Charmer: probe each position, then try every symbol."""
