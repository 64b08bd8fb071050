"""PWWS: WordNet's synonyms."""
