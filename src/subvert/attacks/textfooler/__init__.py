"""TextFooler replaces words with their nearest neighbours among word vectors."""
