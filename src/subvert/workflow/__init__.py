"""What the Snakefile needs to plan its jobs. Nothing here imports torch."""
