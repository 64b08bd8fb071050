"""Attack, noise, replay, measure and train, for the command, the API and the workflow alike."""
