"""The terms of CWBA's objective (section 3.4). `weights` is always (..., slots, pieces)."""

import torch
from torch import Tensor

from subvert.models.linear import FrozenLinear


def straight_through(weights: Tensor, top_only: bool = False) -> Tensor:
    """One-hot in value, with the gradient of `weights`.

    With `top_only` it is equation 7: only the top entry has a gradient, divided by that entry.
    """
    one_hot = torch.zeros_like(weights).scatter_(-1, weights.argmax(-1, keepdim=True), 1.0)
    if top_only:
        return one_hot * weights / weights.detach().amax(-1, keepdim=True)
    return one_hot + (weights - weights.detach())


class PieceVectors:
    """A vector for each attachable piece: its embedding, its look or its length."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors = vectors  # (pieces, width)
        self._squares = vectors.square().sum(-1)
        self._mix, self._dot = FrozenLinear(vectors.T), FrozenLinear(vectors)

    def mixture(self, weights: Tensor) -> Tensor:
        """Equations 6, 9 and 11: (slots, width)."""
        return self._mix(weights)

    def distance_of_mean(self, weights: Tensor, originals: Tensor) -> Tensor:
        """Equations 10 and 12, for each slot. `originals` is (slots,)."""
        return torch.linalg.vector_norm(self.mixture(weights) - self.vectors[originals], dim=-1)

    def distances_from(self, originals: Tensor) -> Tensor:
        """(slots, pieces): how far each piece lies from each slot's original."""
        products = self._dot(self.vectors[originals])
        return (self._squares[originals, None] - 2 * products + self._squares).clamp(min=0).sqrt()


def mean_of_distances(weights: Tensor, distances: Tensor) -> Tensor:
    """The expected distance. Unlike in the paper's form, long and short pieces cannot cancel."""
    return (weights * distances).sum(-1)
