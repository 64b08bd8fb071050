"""What is known about words and pieces apart from any victim: their looks and their senses."""
