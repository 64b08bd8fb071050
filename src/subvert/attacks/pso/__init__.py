"""Sememe PSO: a swarm over synonyms."""
