"""All that differs between single texts, pairs, sets of labels and tagging."""
