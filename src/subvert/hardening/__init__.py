"""Training a model against attacks, and judging the result."""
