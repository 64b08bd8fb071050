"""Open a file, a folder or a hub data set as a table, and read its cells and spans."""
