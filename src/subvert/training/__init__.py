"""Fine-tuning of victims and proxies."""
