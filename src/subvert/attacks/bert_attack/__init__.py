"""BERT-Attack replaces words with those that a masked language model finds likely."""
