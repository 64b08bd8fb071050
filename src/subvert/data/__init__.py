"""From a file or a hub data set to examples and targets."""
