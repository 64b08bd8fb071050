"""Sememe PSO searches over synonyms with a particle swarm."""
