"""Compute the terms of CWBA's objective (section 3.4). `weights` is always (..., slots, pieces)."""

import torch
from torch import Tensor

from subvert.models.hardware.linear import FrozenLinear


def straight_through(weights: Tensor, top_only: bool = False) -> Tensor:
    """Return a one-hot sample that has the gradient of the soft `weights`.

    With `top_only` it follows equation 7: only the largest entry has a gradient, which is divided
    by that entry.
    """
    one_hot = torch.zeros_like(weights).scatter_(-1, weights.argmax(-1, keepdim=True), 1.0)
    if top_only:
        return one_hot * weights / weights.detach().amax(-1, keepdim=True)
    return one_hot + (weights - weights.detach())


class PieceVectors:
    """Holds a vector for each attachable piece: its embedding, its glyph vector or its length."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors = vectors  # (pieces, width)
        self._squares = vectors.square().sum(-1)
        self._mix, self._dot = FrozenLinear(vectors.T), FrozenLinear(vectors)

    def mixture(self, weights: Tensor) -> Tensor:
        """Average the vectors by their weights, giving (..., slots, width): equations 6, 9, 11."""
        return self._mix(weights)

    def distance_of_mean(self, weights: Tensor, originals: Tensor) -> Tensor:
        """Measure how far each slot's mixture is from its original piece (equations 10 and 12).

        `originals` is (slots,), and the result is (..., slots).
        """
        return torch.linalg.vector_norm(self.mixture(weights) - self.vectors[originals], dim=-1)

    def distances_from(self, originals: Tensor) -> Tensor:
        """Measure how far each piece is from each slot's original, as (slots, pieces)."""
        products = self._dot(self.vectors[originals])
        return (self._squares[originals, None] - 2 * products + self._squares).clamp(min=0).sqrt()


def mean_of_distances(weights: Tensor, distances: Tensor) -> Tensor:
    """Compute each slot's expected distance from its original piece, as (..., slots).

    Unlike in the paper's form, pieces that are too long and too short cannot cancel out.
    """
    return (weights * distances).sum(-1)
