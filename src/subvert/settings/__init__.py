"""Validated settings. Nothing here imports torch, so mistakes surface at once."""
