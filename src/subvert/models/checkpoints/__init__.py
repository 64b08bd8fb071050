"""Open a checkpoint: its config, tokenizer, weights and adapter, and what identifies it."""
