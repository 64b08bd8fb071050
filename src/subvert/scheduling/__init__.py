"""Whose turn it is: searches for a model, jobs for a GPU."""
