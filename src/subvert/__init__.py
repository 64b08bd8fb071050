"""Find the smallest text changes that fool a transformer classifier or tagger."""

__version__ = "0.1.0"
