"""The work of each workflow rule, from files to files."""
