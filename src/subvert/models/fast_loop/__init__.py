"""Our own loop over a network's layers, and the local estimates that are built on it."""
