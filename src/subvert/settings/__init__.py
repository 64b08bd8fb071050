"""What all validated settings build on. Nothing here imports torch."""
