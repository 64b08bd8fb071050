"""Turn texts into tokens, and tokens into the padded batches that a network reads."""
