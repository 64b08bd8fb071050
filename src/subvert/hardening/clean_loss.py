"""Keep a hardened model's loss on clean rows within the limit.

Training can overshoot. A blend of the trained weights with the old ones, as in WiSE-FT (Wortsman
et al. 2022), then wins back clean accuracy, and gives up some of the gain under attack.
"""

import gc
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor

from subvert.audit.clean_marks import clean_marks
from subvert.audit.job import AuditJob
from subvert.data.corpus import Corpus
from subvert.errors import TooMuchCleanLoss
from subvert.gating.clean_pairing import clean_changes
from subvert.models.hardware.runtime import Runtime
from subvert.operations.model_kinds import Network
from subvert.operations.opening import open_victim
from subvert.operations.options import NO_DEFENCE, AttackOptions

_TRAINED_SHARES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_CAUTIOUS_AIM = 0.5  # the share of the limit that the second blend aims for
_OF_THE_GOAL = "clean accuracy for the goal's labels"


class CleanLoss(NamedTuple):
    value: float  # negative for a gain
    figure: str

    def exceeds(self, limit: float) -> bool:
        return round(self.value, 9) > limit

    def refusal(self, subject: str, rows: str, limit: float) -> TooMuchCleanLoss:
        return TooMuchCleanLoss(
            f"{subject} loses {100 * self.value:.1f} points of {self.figure} on the {rows}, and "
            f"--max-clean-loss allows {100 * limit:g}. No model was written.\n"
            "Train again with a lower --learning-rate or more rows. Or accept more loss with a "
            "larger --max-clean-loss, which reuses this training."
        )


@dataclass(frozen=True)
class Validation:
    """Rows that neither train nor judge, in the model's labels. They choose the blend."""

    rows: Corpus
    tag_names: Mapping[str, str]
    old: Network
    options: AttackOptions

    def loss_of(self, new: Network) -> CleanLoss:
        before, (after, attacked_rows) = self._old_marks, self._marks(new)
        losses = _losses(before, after)
        if attacked_rows:
            narrowed = (marks[marks["row"].isin(attacked_rows)] for marks in (before, after))
            losses.append(CleanLoss(max(_losses(*narrowed)).value, _OF_THE_GOAL))
        return max(losses, key=lambda loss: loss.value)

    @cached_property
    def _old_marks(self) -> pd.DataFrame:
        return self._marks(self.old)[0]

    def _marks(self, model: Network) -> tuple[pd.DataFrame, list[int]]:
        """Mark the model's answers. Also list the rows that the goal attacks, if not all."""
        options = self.options.changed(limit=None, **NO_DEFENCE)
        gc.collect()  # each earlier victim holds copies of the weights, in reference cycles
        victim = open_victim(model, options, Runtime.choose(options))
        victim.name_tags(self.tag_names)
        attacked = victim.head.goal_scope(victim.name, victim.labels, options).rows(self.rows)
        is_narrowed = len(attacked.examples) < len(self.rows.examples)
        marks = clean_marks(victim, self.rows, options)
        return marks, [example.row for example in attacked.examples] if is_narrowed else []


def copy_weights(network: Any) -> list[Tensor]:
    return [weight.detach().to("cpu", copy=True) for weight in network.parameters()]


def blends_within_limit(
    network: Any, deployed: Network, old: list[Tensor], validation: Validation, limit: float
) -> Iterator[float]:
    """Set the network to each of two blends in turn, and yield the trained weights' share.

    The first is as near to the trained weights as the limit allows, since a blend gives up much
    of the gain for little clean accuracy. The second is for when the judging rows refuse that one.
    `deployed` runs the same network as its owner does.
    """
    trained = copy_weights(network)

    @cache
    def loss_at(share: float) -> CleanLoss:
        _set_blend(network, old, trained, share)
        return validation.loss_of(deployed)

    def best(shares: Sequence[float], aim: float) -> float:
        fitting = (share for share in shares if not loss_at(share).exceeds(aim))
        return next(fitting, None) or min(shares, key=lambda share: loss_at(share).value)

    first = best(_TRAINED_SHARES, limit)
    if loss_at(first).exceeds(limit):
        subject = "Even the best blend with the old model"
        raise loss_at(first).refusal(subject, "validation rows", limit)
    yield first
    if smaller := [share for share in _TRAINED_SHARES if share < first]:
        second = best(smaller, _CAUTIOUS_AIM * limit)
        if not loss_at(second).exceeds(limit):
            _set_blend(network, old, trained, second)
            yield second


def judged_loss(old: AuditJob, new: AuditJob) -> CleanLoss:
    """Find the new model's worst loss on the rows that judge it. No attack runs."""
    losses = _losses(*(job.clean_marks(add_rare_classes=False) for job in (old, new)))
    before, after = (job.clean.clean_accuracy.value or 0 for job in (old, new))
    losses.append(CleanLoss(round(before - after, 9), _OF_THE_GOAL))
    return max(losses, key=lambda loss: round(loss.value, 9))


def _losses(old: pd.DataFrame, new: pd.DataFrame) -> list[CleanLoss]:
    changes = clean_changes(old, new).items()
    return [CleanLoss(-change.value, figure.replace("_", " ")) for figure, change in changes]


@torch.no_grad()
def _set_blend(network: Any, old: list[Tensor], trained: list[Tensor], share: float) -> None:
    for weight, start, end in zip(network.parameters(), old, trained, strict=True):
        weight.copy_(start.lerp(end, share))
