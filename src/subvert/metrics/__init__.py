"""Measurements of saved outcomes. None of them reruns an attack."""
