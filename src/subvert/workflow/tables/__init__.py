"""The tables and figures that a config declares."""
