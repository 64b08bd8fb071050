"""BERT-Attack: words that a masked LM finds likely."""
