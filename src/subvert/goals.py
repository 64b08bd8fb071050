"""What it means to break a target. Only this module knows how the three tasks differ.

A label stands while all its *clauses* hold. A clause is two literals joined by "or", and a
literal says "at this position, one of these outputs beats all its rivals". The margin is the
weakest clause's lead in logits, so it is negative exactly when the target is broken.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress
from operator import ne
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from subvert.records import Edit, Span, Target, is_multi_label, join_labels, split_labels
from subvert.tags import OUTSIDE, Tag, entities_of, read_tags
from subvert.text import is_visible, token_spans

ALWAYS = -1  # the position of a literal that holds whatever the model says
CERTAIN = 1e4  # a lead that no logits reach; finite, so that gradients stay defined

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
        best_allowed = pool(read.masked_fill(~self._allowed, -CERTAIN), -1)
        best_other = pool(read.masked_fill(~self._rivals, -CERTAIN), -1)
        leads = (best_allowed - best_other).masked_fill(self._positions == ALWAYS, CERTAIN)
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

    def is_in_sight(self, seen: Span) -> bool:
        """Whether a model that reads this part of the clean text can answer at all."""
        return True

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
        self._row = _row_of(target.text, target.tokens)
        self.focus = Span(self._row.spans[start].start, self._row.spans[end - 1].end)
        of_type, leaves_open, continues = _tag_masks(labels, target.label)
        self.supporting, self.opposing = of_type, ~of_type
        inner = [leaves_open & continues] * (end - start - 2)
        own = [of_type] if end - start == 1 else [leaves_open, *inner, continues]
        self._allowed = np.array(
            [
                *[(mask, mask) for mask in own],  # its tokens join each other,
                (of_type & ~continues, ~leaves_open),  # the first does not join the one before,
                (of_type & ~leaves_open, ~continues),  # and the next does not join the last
            ]
        )

    def is_in_sight(self, seen: Span) -> bool:
        return seen.start < self.focus.end and self.focus.start <= seen.end

    def admits_text(self, text: str) -> bool:
        """No token is split, emptied or made invisible."""
        old, new = self._row.chunks, text.split(" ")
        return len(new) == len(old) and all(
            is_visible(after) and _count_spaces(after) == _count_spaces(before)
            for before, after in compress(zip(old, new, strict=True), map(ne, old, new))
        )

    def admits_edit(self, edit: Edit) -> bool:
        return not _count_spaces(self.target.text[edit.start : edit.end] + edit.replacement)

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        before, *own, after = self._pieces(text, offsets)
        if ALWAYS in own:  # pushing an entity out of sight does not break it
            return Clauses([(ALWAYS, ALWAYS)] * len(self._allowed), self._allowed)
        positions = [*[(piece, piece) for piece in own], (own[0], before), (own[-1], after)]
        return Clauses(positions, self._allowed)

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str | None:
        pieces = self._pieces(text, offsets)
        if ALWAYS in pieces[1:-1]:
            return None
        found = entities_of(token_tags(pieces, best, self.labels))
        return next((e.type for e in found if (e.start, e.end) == (1, len(pieces) - 1)), OUTSIDE)

    def _pieces(self, text: str, offsets: Offsets) -> list[int]:
        """Of the entity's tokens and one on each side, which alone decide whether it is found."""
        first, row = max(0, self._start - 1), self._row
        if text == self.target.text:
            near = row.spans[first : self._end + 1]
        else:
            rest = text.split(" ", self.target.text.count(" ", 0, row.spans[first].start))[-1]
            shift = len(text) - len(rest)
            spans = token_spans(self.target.tokens[first : self._end + 1], rest)
            near = [Span(start + shift, end + shift) for start, end in spans]
        pieces = first_pieces(near, offsets)
        return [ALWAYS] * (self._start == 0) + pieces + [ALWAYS] * (self._end == len(row.spans))


class _Row(NamedTuple):
    chunks: Sequence[str]
    spans: Sequence[Span]


@lru_cache(maxsize=64)
def _row_of(text: str, tokens: tuple[str, ...]) -> _Row:
    """Shared by a row's entities, so that a long row is walked once and not once for each."""
    return _Row(text.split(" "), token_spans(tokens, text))


def goal_for(target: Target, labels: tuple[str, ...]) -> Goal:
    if target.token_start is None or target.token_end is None:
        return (LabelSetGoal if is_multi_label(labels) else ClassGoal)(target, labels)
    return EntityGoal(target, labels, target.token_start, target.token_end)


def first_pieces(tokens: Sequence[Span], offsets: Offsets) -> list[int]:
    """Each token's first position, or ALWAYS if it was cut off or gave no piece."""
    ends = [token.end for token in tokens]
    pieces = [ALWAYS] * len(tokens)
    low, high = (tokens[0].start, ends[-1]) if tokens else (0, 0)
    for position, (start, end) in enumerate(offsets):
        if start >= high:
            break
        if end >= low:
            # Some tokenizers start a piece on the space before its token.
            token = bisect_right(ends, start)
            if pieces[token] == ALWAYS and end >= tokens[token].start:
                pieces[token] = position
    return pieces


def token_tags(pieces: Sequence[int], best: Sequence[int], labels: tuple[str, ...]) -> list[Tag]:
    meanings, unseen = read_tags(labels), Tag(OUTSIDE)
    return [unseen if piece == ALWAYS else meanings[labels[best[piece]]] for piece in pieces]


@lru_cache(maxsize=1024)
def _tag_masks(labels: tuple[str, ...], entity_type: str | None) -> NDArray[np.bool_]:
    """(3, labels): the tags of this type; those that leave it open; those that continue it."""
    tags = list(map(read_tags(labels).__getitem__, labels))
    roles = np.array([(True, tag.leaves_open, tag.continues) for tag in tags]).T
    return roles & np.array([tag.type == entity_type for tag in tags])


def _count_spaces(text: str) -> int:
    return sum(map(str.isspace, text))
