"""Runs attacks without trusting them: it counts their cost, caps it, and checks their claims."""
