"""Files that are written whole, stamped with a version, and cached."""
