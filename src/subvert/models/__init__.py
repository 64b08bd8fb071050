"""Hugging Face models as operations for the scheduler."""
