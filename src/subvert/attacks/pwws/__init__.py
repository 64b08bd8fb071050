"""PWWS replaces words with their WordNet synonyms."""
