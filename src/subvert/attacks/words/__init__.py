"""What the attacks that change one word at a time share."""
