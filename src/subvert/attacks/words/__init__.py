"""Code shared by the attacks that change one word at a time."""
