"""Open models and run them, as batched operations for the scheduler."""
