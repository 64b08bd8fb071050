"""TextFooler: neighbours among word vectors."""
