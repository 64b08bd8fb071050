"""T-PGD's objective and step. Every norm and mean is for one example, over its real tokens."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

_TINY = 1e-30


def task_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """L1: (batch, labels) -> (batch,)"""
    return cross_entropy(logits, labels, reduction="none")


def reconstruction_loss(
    logits: Tensor, original_ids: Tensor, rows: Tensor, columns: Tensor
) -> Tensor:
    """L2: the mean cross-entropy of each example's own tokens.

    `rows` and `columns` (tokens,) place them in `original_ids` (batch, length), and `logits` is
    (tokens, vocabulary). A mask in their place would make a GPU report its count at every step.
    """
    each = cross_entropy(logits, original_ids[rows, columns], reduction="none")
    blank = each.new_zeros(original_ids.shape)
    counts = blank.index_put((rows, columns), torch.ones_like(each)).sum(1)
    return blank.index_put((rows, columns), each).sum(1) / counts


def objective(task: Tensor, reconstruction: Tensor, beta: float) -> Tensor:
    """Equation 5, which the search maximises: beta is negative."""
    return task + beta * reconstruction


def ascent_step(gradient: Tensor, sizes: Tensor) -> Tensor:
    """Equation 4's step: (batch, length, width), each of its Frobenius norm in `sizes` (batch,)."""
    unit = gradient / gradient.abs().amax((1, 2), keepdim=True).clamp(min=_TINY)  # no underflow
    scale = sizes / frobenius(unit).clamp(min=_TINY)
    return unit * scale[:, None, None]


def frobenius(perturbation: Tensor) -> Tensor:
    # A running sum adds the tokens in order, so the zeros of padding move no bit of it.
    return perturbation.square().sum(2).cumsum(1)[:, -1].sqrt()
