"""Train a network to answer an edited text as it answers the clean one."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from subvert.models.victims.classifier import Classifier
from subvert.records import Example
from subvert.training.learner import Answered, Learner


@dataclass(frozen=True)
class Objective:
    """The weights of the loss's terms. The clean rows' cross-entropy has the weight 1."""

    attacked: float
    by_labels: bool  # the attacked text learns its label, and not the clean text's outputs
    states: float

    def loss(
        self,
        learner: Learner,
        original: Classifier,
        clean: Sequence[Example],
        edited: Sequence[Example],
        seed: int,
    ) -> Tensor:
        both = learner.answer([*clean, *edited], seed, with_states=bool(self.states))
        before, after = both.part(slice(len(clean))), both.part(slice(len(clean), None))
        attacked = after.label_loss() if self.by_labels else _divergence(before, after)
        loss = before.label_loss() + self.attacked * attacked
        if after.states is not None:
            loss = loss + self.states * _distance(after.states, learner.states_of(original, clean))
        return loss / (1 + self.attacked)


def _divergence(clean: Answered, edited: Answered) -> Tensor:
    """Compute KL(clean || edited), as in TRADES. The gradient flows through both sides."""
    each = functional.kl_div(edited.log_chances, clean.log_chances, None, None, "none", True)
    is_read = clean.is_read & edited.is_read  # (examples, answers)
    return (each.sum(-1) * is_read).sum() / is_read.sum().clamp(min=1)


def _distance(edited: Tensor, frozen: Tensor) -> Tensor:
    """Compute LEAF's squared distance, relative to the frozen states: (examples, width) each."""
    gaps = torch.linalg.vector_norm(edited - frozen, dim=-1)
    return (gaps / torch.linalg.vector_norm(frozen, dim=-1)).square().mean()
