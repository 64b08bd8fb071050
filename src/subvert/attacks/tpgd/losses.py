"""Compute T-PGD's objective and step. Norms and means are per example, and ignore padding."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

_TINY = 1e-30


def task_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Compute the paper's L1, the proxy's cross-entropy: (batch, labels) -> (batch,)."""
    return cross_entropy(logits, labels, reduction="none")


def reconstruction_loss(
    logits: Tensor, original_ids: Tensor, rows: Tensor, columns: Tensor
) -> Tensor:
    """Compute the paper's L2, the mean cross-entropy of each example's original tokens.

    `logits` is (tokens, vocabulary), and the result is (batch,). `rows` and `columns`, both
    (tokens,), locate the tokens in `original_ids` (batch, length). They are indices because a
    boolean mask would make the host wait for a GPU at every step.
    """
    token_losses = cross_entropy(logits, original_ids[rows, columns], reduction="none")
    zeros = token_losses.new_zeros(original_ids.shape)
    counts = zeros.index_put((rows, columns), torch.ones_like(token_losses)).sum(1)
    return zeros.index_put((rows, columns), token_losses).sum(1) / counts


def objective(task: Tensor, reconstruction: Tensor, beta: float) -> Tensor:
    """Combine the two losses as in equation 5. The search maximises this, and beta is negative."""
    return task + beta * reconstruction


def ascent_step(gradient: Tensor, sizes: Tensor) -> Tensor:
    """Scale each example's gradient to the Frobenius norm in `sizes`, as in equation 4.

    `gradient` and the result are (batch, length, width), and `sizes` is (batch,).
    """
    # Divide by the largest entry first, so that the squares of a tiny gradient do not underflow.
    unit = gradient / gradient.abs().amax((1, 2), keepdim=True).clamp(min=_TINY)
    scale = sizes / frobenius(unit).clamp(min=_TINY)
    return unit * scale[:, None, None]


def frobenius(perturbation: Tensor) -> Tensor:
    """Compute each example's Frobenius norm: (batch, length, width) -> (batch,)."""
    # A running sum adds the tokens in order, so padding cannot change how the result is rounded.
    return perturbation.square().sum(2).cumsum(1)[:, -1].sqrt()
