"""What it means to break a target. Only this module knows how the three tasks differ.

A label stands while all its *clauses* hold. A clause is two literals joined by "or", and a
literal says "at this position, one of these outputs beats all its rivals". The margin is the
weakest clause's lead in logits, so it is negative exactly when the target is broken.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from subvert.records import Edit, Span, Target, is_multi_label, join_labels, split_labels
from subvert.tags import OUTSIDE, entities, split_tag
from subvert.text import is_visible, token_spans

ALWAYS = -1  # the position of a literal that holds whatever the model says
_CERTAIN = 1e4  # a lead that no logits reach; finite, so that gradients stay defined

Offsets = Sequence[tuple[int, int]]


class Clauses(NamedTuple):
    positions: Sequence[tuple[int, int]]  # (clauses, 2)
    allowed: NDArray[np.bool_]  # (clauses, 2, labels)
    rivals: NDArray[np.bool_] | None = None  # as `allowed`; by default, all the other outputs


class Margins:
    """The differentiable margins of a batch."""

    def __init__(self, batch: Sequence[Clauses], device: torch.device) -> None:
        shape = (len(batch), max(len(clauses.positions) for clauses in batch), 2)
        positions = np.full(shape, ALWAYS)
        allowed = np.zeros((*shape, batch[0].allowed.shape[-1]), dtype=bool)
        rivals = ~allowed
        for row, clauses in enumerate(batch):
            count = len(clauses.positions)
            positions[row, :count], allowed[row, :count] = clauses.positions, clauses.allowed
            rivals[row, :count] = ~clauses.allowed if clauses.rivals is None else clauses.rivals
        self._rivals = torch.from_numpy(rivals).to(device)
        self._positions = torch.from_numpy(positions).to(device)
        self._allowed = torch.from_numpy(allowed).to(device)
        self._rows = torch.arange(len(batch), device=device)[:, None, None]

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        """(batch, positions, labels) -> (batch,). A classifier has one position."""
        return self._weakest_lead(logits, torch.amax)

    def log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        """As the margin, but against all rivals together: logit P(label) for a classifier."""
        return self._weakest_lead(logits, torch.logsumexp)

    def _weakest_lead(
        self, logits: torch.Tensor, pool: Callable[[torch.Tensor, int], torch.Tensor]
    ) -> torch.Tensor:
        read = logits[self._rows, self._positions.clamp(min=0)]  # (batch, clauses, 2, labels)
        best_allowed = pool(read.masked_fill(~self._allowed, -_CERTAIN), -1)
        best_other = pool(read.masked_fill(~self._rivals, -_CERTAIN), -1)
        leads = (best_allowed - best_other).masked_fill(self._positions == ALWAYS, _CERTAIN)
        return leads.amax(-1).amin(-1)


class Goal(ABC):
    """One target, as read by one model's list of labels."""

    focus: Span  # the part of the text that the label is about
    supporting: NDArray[np.bool_]  # (labels,): the model's outputs that speak for the label
    opposing: NDArray[np.bool_]  # (labels,): and those that an attack would raise
    reads_offsets: bool  # whether `clauses` and `prediction` look at the offsets

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        self.target = target
        self.labels = labels

    def model_input(self, text: str) -> str | tuple[str, str]:
        """The attacked field beside the frozen one, which no attack ever handles."""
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

    def admits_text(self, text: str) -> bool:
        return True

    def admits_edit(self, edit: Edit) -> bool:
        return True

    @abstractmethod
    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        """`offsets` holds each position's span in `text`, and (-1, -1) outside that field."""

    @abstractmethod
    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str | None:
        """The label read from each position's best output; None if the model cannot see it."""


class ClassGoal(Goal):
    """Single texts and pairs: any other label, or a chosen one."""

    reads_offsets = False

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self.focus = Span(0, len(target.text))
        self.opposing = np.array([self.is_broken(label) for label in labels], bool)
        self.supporting = ~self.opposing
        self._clauses = Clauses([(0, 0)], np.array([[self.supporting] * 2]))

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        return self._clauses

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str:
        return self.labels[best[0]]


class LabelSetGoal(Goal):
    """Multi-label models, whose output 0 is the threshold.

    One of the text's labels falls below it, or all do. For a text with no label, or if one is
    chosen, a label rises above it.
    """

    reads_offsets = False

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self.focus, aim = Span(0, len(target.text)), target.aim
        self._watched = set(aim.watched or labels[1:])
        self._held = split_labels(target.label)
        self._rising = {aim.to_label} if aim.to_label else set() if self._held else self._watched
        threshold = np.arange(len(labels)) == 0
        if self._rising:
            self.supporting, self.opposing = threshold, np.isin(labels, list(self._rising))
        else:
            self.supporting, self.opposing = np.isin(labels, list(self._held)), threshold
        groups = [self.supporting]
        if not (self._rising or aim.drop_all):
            groups = [np.arange(len(labels)) == index for index in np.flatnonzero(self.supporting)]
        allowed = np.array([[group] * 2 for group in groups])
        rivals = np.broadcast_to(self.opposing, allowed.shape)
        self._clauses = Clauses([(0, 0)] * len(groups), allowed, rivals)

    def is_broken(self, prediction: str | None) -> bool:
        found = split_labels(prediction)
        if self._rising:
            return bool(found & self._rising)
        return not found & self._held if self.target.aim.drop_all else not found >= self._held

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        return self._clauses

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str:
        """Here `best` lists the outputs above the threshold."""
        return join_labels(self._watched.intersection(self.labels[index] for index in best))


class EntityGoal(Goal):
    """Tagging: the entity's span and type are no longer predicted together."""

    reads_offsets = True

    def __init__(self, target: Target, labels: tuple[str, ...], start: int, end: int) -> None:
        super().__init__(target, labels)
        self._start, self._end = start, end
        self._chunks = target.text.split(" ")
        spans = token_spans(target.tokens, target.text)
        self.focus = Span(spans[start].start, spans[end - 1].end)
        begins, continues = _tag_masks(labels, target.label)
        self.supporting = of_type = begins | continues
        self.opposing = ~of_type
        self._allowed = np.array(
            [
                (of_type, of_type),  # the first token has the type,
                (begins, ~of_type),  # and does not continue the token before it
                *[(continues, continues)] * (end - start - 1),
                (~continues, ~continues),  # the next token does not extend the entity
            ]
        )

    def admits_text(self, text: str) -> bool:
        """No token is split, emptied or made invisible."""
        chunks = text.split(" ")
        return len(chunks) == len(self._chunks) and all(
            after == before or (is_visible(after) and _count_spaces(after) == _count_spaces(before))
            for before, after in zip(self._chunks, chunks, strict=True)
        )

    def admits_edit(self, edit: Edit) -> bool:
        return not _count_spaces(self.target.text[edit.start : edit.end] + edit.replacement)

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        pieces = [ALWAYS, *first_pieces(token_spans(self.target.tokens, text), offsets), ALWAYS]
        before, first, *inner, after = pieces[self._start : self._end + 2]
        if ALWAYS in (first, *inner):  # pushing an entity out of sight does not break it
            return Clauses([(ALWAYS, ALWAYS)] * len(self._allowed), self._allowed)
        positions = [(first, first), (first, before), *[(p, p) for p in (*inner, after)]]
        return Clauses(positions, self._allowed)

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str | None:
        pieces = first_pieces(token_spans(self.target.tokens, text), offsets)
        if ALWAYS in pieces[self._start : self._end]:
            return None
        found = entities(token_tags(pieces, best, self.labels))
        return next(
            (e.type for e in found if (e.start, e.end) == (self._start, self._end)), OUTSIDE
        )


def goal_for(target: Target, labels: tuple[str, ...]) -> Goal:
    if target.token_start is None or target.token_end is None:
        return (LabelSetGoal if is_multi_label(labels) else ClassGoal)(target, labels)
    return EntityGoal(target, labels, target.token_start, target.token_end)


def first_pieces(tokens: Sequence[Span], offsets: Offsets) -> list[int]:
    """Each token's first position, or ALWAYS if it was cut off or gave no piece."""
    ends = [token.end for token in tokens]
    pieces = [ALWAYS] * len(tokens)
    for position, (start, end) in enumerate(offsets):
        # Some tokenizers start a piece on the space before its token.
        token = bisect_right(ends, start)
        if start >= 0 and token < len(tokens) and pieces[token] == ALWAYS:
            pieces[token] = position if end >= tokens[token].start else ALWAYS
    return pieces


def token_tags(pieces: Sequence[int], best: Sequence[int], labels: Sequence[str]) -> list[str]:
    return [OUTSIDE if piece == ALWAYS else labels[best[piece]] for piece in pieces]


@lru_cache(maxsize=1024)
def _tag_masks(
    labels: tuple[str, ...], entity_type: str | None
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    parts = [split_tag(label) for label in labels]
    return (
        np.array([part == ("B", entity_type) for part in parts]),
        np.array([part == ("I", entity_type) for part in parts]),
    )


def _count_spaces(text: str) -> int:
    return sum(map(str.isspace, text))
