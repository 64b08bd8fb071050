"""The search for one change that breaks many texts. docs/tricks.md gives the method."""
