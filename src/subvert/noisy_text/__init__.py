"""Random changes to a text, made with no model: everyday noise, and disguises."""
