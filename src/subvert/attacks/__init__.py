"""The attacks. Each is plain code for one target, and yields when it needs a model."""
