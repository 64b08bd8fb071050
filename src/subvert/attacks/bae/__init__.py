"""BAE replaces a word with what a masked language model predicts in its place."""
