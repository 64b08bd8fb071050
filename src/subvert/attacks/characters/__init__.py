"""What the attacks that change one character at a time share."""
