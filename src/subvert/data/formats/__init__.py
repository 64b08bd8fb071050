"""A reader for each format, which gives a `Table`. `data/files.py` chooses among them."""
