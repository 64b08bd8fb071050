"""Train a network to answer an edited text as it answers the clean one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from subvert.models.victims.classifier import Classifier
from subvert.records import Example
from subvert.training.learner import Answered, Learner


class Versions(NamedTuple):
    """The forms in which one row is trained on."""

    original: Example  # as the old model reads it
    clean: Example  # as the new model reads it
    edited: Sequence[Example]


@dataclass(frozen=True)
class Objective:
    original: Classifier
    robustness: float  # the weight of the edited texts, where the clean rows have 1

    def loss(self, learner: Learner, rows: Sequence[Versions], seed: int) -> Tensor:
        owners = [number for number, row in enumerate(rows) for _ in row.edited]
        texts = [*(row.clean for row in rows), *(each for row in rows for each in row.edited)]
        both = learner.answer(texts, seed, with_states=True)
        clean, edited = both.part(slice(len(rows))), both.part(slice(len(rows), None))
        loss = clean.label_loss() + self.robustness * _divergence(clean.part(owners), edited)
        if edited.states is not None:
            frozen = learner.states_of(self.original, [row.original for row in rows])
            loss = loss + _distance(edited.states, frozen[owners])
        return loss / (1 + self.robustness)


def _divergence(clean: Answered, edited: Answered) -> Tensor:
    """Compute KL(clean || edited), as in TRADES. The gradient flows through both sides."""
    each = functional.kl_div(edited.log_chances, clean.log_chances, None, None, "none", True)
    is_read = clean.is_read & edited.is_read  # (examples, answers)
    return (each.sum(-1) * is_read).sum() / is_read.sum().clamp(min=1)


def _distance(edited: Tensor, frozen: Tensor) -> Tensor:
    """Compute LEAF's squared distance, relative to the frozen states: (examples, width) each."""
    gaps = torch.linalg.vector_norm(edited - frozen, dim=-1)
    return (gaps / torch.linalg.vector_norm(frozen, dim=-1)).square().mean()
