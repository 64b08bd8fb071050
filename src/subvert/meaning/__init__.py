"""Whether an edited text still means what the original did."""
