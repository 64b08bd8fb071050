"""GBDA: a distribution over adversarial texts, fitted by gradient descent."""
