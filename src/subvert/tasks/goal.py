"""What it means to break a target.

A label stands while all its *clauses* hold. A clause is two literals joined by "or", and a
literal says "at this position, one of these outputs beats all its rivals". The margin is the
weakest clause's lead in logits, so it is negative exactly when the target is broken.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subvert.records import Edit, Span, Target
from subvert.text import edits_between

ALWAYS = -1  # the position of a literal that holds whatever the model says
CERTAIN = 1e4  # a lead that no logits reach; finite, so that gradients stay defined

Offsets = Sequence[tuple[int, int]]


class Clauses(NamedTuple):
    positions: Sequence[tuple[int, int]]  # (clauses, 2)
    allowed: NDArray[np.bool_]  # (clauses, 2, labels)
    rivals: NDArray[np.bool_] | None = None  # as `allowed`; by default, all the other outputs


class Goal(ABC):
    """One target, as read by one model's list of labels."""

    focus: Span  # the part of the text that the label is about
    supporting: NDArray[np.bool_]  # (labels,): the model's outputs that support the label
    opposing: NDArray[np.bool_]  # (labels,): the outputs that an attack would raise
    reads_offsets: bool  # whether `clauses` and `prediction` look at the offsets
    must_see = "any piece of the text"  # what a model must read to answer at all, in words

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        self.target = target
        self.labels = labels

    def model_input(self, text: str) -> str | tuple[str, str]:
        """Build the model's input. In a pair, this adds the text that must stay unchanged."""
        context = self.target.context
        if context is None:
            return text
        return (context, text) if self.target.context_first else (text, context)

    @property
    def field_index(self) -> int:
        return int(self.target.context is not None and self.target.context_first)

    def is_broken(self, prediction: str | None) -> bool:
        wanted = self.target.aim.to_label
        return prediction == wanted if wanted else prediction not in (self.target.label, None)

    def is_in_sight(self, seen: Span) -> bool:
        """Say whether a model that reads only this part of the clean text can answer at all."""
        return True

    def window(self, seen: Span) -> Span | None:
        """Give the span to edit if the model reads only `seen`. None means the goal's focus."""
        return seen

    def edits_to(self, text: str) -> list[Edit]:
        return edits_between(self.target.text, text)

    def admits_text(self, text: str) -> bool:
        return True

    def admits_edit(self, edit: Edit) -> bool:
        return True

    @abstractmethod
    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        """Give the clauses that must hold for the label to stand on this text.

        `offsets` holds each position's span in `text`, or (-1, -1) for one outside that text.
        """

    @abstractmethod
    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str | None:
        """Read the label from each position's best output. None if the target is not seen."""
