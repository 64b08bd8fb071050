"""Compute a batch's differentiable margins from its logits and each target's clauses."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from subvert.tasks.goal import ALWAYS, CERTAIN, Clauses


class Margins:
    def __init__(self, batch: Sequence[Clauses], device: torch.device) -> None:
        # The edited texts of one target mostly share one set of clauses.
        distinct = list({id(clauses): clauses for clauses in batch}.values())
        numbers = {id(clauses): number for number, clauses in enumerate(distinct)}
        shape = (len(distinct), max(len(clauses.positions) for clauses in distinct), 2)
        positions = np.full(shape, ALWAYS)
        allowed = np.zeros((*shape, batch[0].allowed.shape[-1]), dtype=bool)
        rivals = ~allowed
        for row, clauses in enumerate(distinct):
            count = len(clauses.positions)
            positions[row, :count], allowed[row, :count] = clauses.positions, clauses.allowed
            rivals[row, :count] = ~clauses.allowed if clauses.rivals is None else clauses.rivals
        rows = [numbers[id(clauses)] for clauses in batch]
        self._positions, self._allowed, self._rivals = (
            torch.from_numpy(array[rows]).to(device) for array in (positions, allowed, rivals)
        )

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        """Compute the margins: (batch, positions, labels) -> (batch,).

        A classifier has one position. One target's clauses also serve a whole batch of its texts.
        """
        return self._weakest_lead(logits, torch.amax)

    def log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        """Compute the lead over all rivals together. For a classifier that is logit P(label)."""
        return self._weakest_lead(logits, torch.logsumexp)

    def _weakest_lead(
        self, logits: torch.Tensor, pool: Callable[[torch.Tensor, int], torch.Tensor]
    ) -> torch.Tensor:
        rows = torch.arange(len(logits), device=logits.device)[:, None, None]
        read = logits[rows, self._positions.clamp(min=0)]  # (batch, clauses, 2, labels)
        beyond = torch.finfo(logits.dtype).max / 4  # past any logit, whatever the model's scale
        best_allowed = pool(read.masked_fill(~self._allowed, -beyond), -1)
        best_other = pool(read.masked_fill(~self._rivals, -beyond), -1)
        leads = (best_allowed - best_other).masked_fill(self._positions == ALWAYS, beyond)
        weakest = leads.amax(-1).amin(-1)
        return (CERTAIN * weakest.sign()).where(weakest.abs() > beyond / 2, weakest)
