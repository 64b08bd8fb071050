"""The terms of CWBA's objective (section 3.4). `weights` is always (slots, pieces)."""

import torch
from torch import Tensor

from subvert.models.linear import linear


def margin_loss(margins: Tensor, kappa: float) -> Tensor:
    """Equation 1: zero once another label leads by kappa."""
    return (margins + kappa).clamp(min=0)


def gumbel_noise(uniform: Tensor) -> Tensor:
    return -(-uniform.clamp(min=1e-20).log()).log()


def gumbel_softmax(logits: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """Equation 5."""
    return ((logits + noise) / temperature).softmax(-1)


def straight_through(weights: Tensor) -> Tensor:
    """Equation 7: one-hot in value, with the gradient of `weights`."""
    one_hot = torch.zeros_like(weights).scatter_(-1, weights.argmax(-1, keepdim=True), 1.0)
    return one_hot + (weights - weights.detach())


def mixture(weights: Tensor, table: Tensor) -> Tensor:
    """Equations 6, 9 and 11: (pieces, width) -> (slots, width)."""
    return linear(weights, table.T)


def distance_of_mean(weights: Tensor, features: Tensor, originals: Tensor) -> Tensor:
    """Equations 10 and 12, for each slot. `features` is (pieces, width), `originals` (slots,)."""
    return torch.linalg.vector_norm(mixture(weights, features) - features[originals], dim=-1)


def distances_from(features: Tensor, originals: Tensor) -> Tensor:
    """(slots, pieces): how far each piece lies from each slot's original."""
    squares = features.square().sum(-1)
    products = linear(features[originals], features)
    return (squares[originals, None] - 2 * products + squares).clamp(min=0).sqrt()


def mean_of_distances(weights: Tensor, distances: Tensor) -> Tensor:
    """The expected distance. Unlike in the paper's form, long and short pieces cannot cancel."""
    return (weights * distances).sum(-1)
