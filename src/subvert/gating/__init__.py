"""A candidate model, judged against a baseline or a floor."""
