"""What it means to break an entity."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from operator import ne
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subvert.records import Edit, Span, Target
from subvert.tasks.goal import ALWAYS, Clauses, Goal, Offsets
from subvert.tasks.tagging.tags import OUTSIDE, Tag, entities_of, read_tags
from subvert.text import edits_between, is_visible, token_spans


class EntityGoal(Goal):
    """Tagging: the entity's span and type are no longer predicted together.

    With `aim.first_tag`, it stands while an entity of its type starts at its first token.
    """

    reads_offsets, must_see = True, "the whole entity"

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self._start, self._end = target.token_start or 0, target.token_end or 0
        self.focus = self._focus()
        self.supporting = tag_masks(labels, target.label)[0]
        self.opposing = ~self.supporting

    def _focus(self) -> Span:
        self._row = _row_of(self.target.text, self.target.tokens)
        return Span(self._row.spans[self._start].start, self._row.spans[self._end - 1].end)

    def is_in_sight(self, seen: Span) -> bool:
        return seen.start < self.focus.end and self.focus.start <= seen.end

    def window(self, seen: Span) -> None:
        return None

    def edits_to(self, text: str) -> list[Edit]:
        """Align the texts token by token, so that no edit crosses a space."""
        pairs = zip(self._row.spans, token_spans(self.target.tokens, text), strict=True)
        return [
            edit
            for old, new in pairs
            for edit in edits_between(self.target.text[slice(*old)], text[slice(*new)], old.start)
        ]

    def admits_text(self, text: str) -> bool:
        """Tell whether every token is still whole, and neither empty nor invisible."""
        old, new = self._row.chunks, text.split(" ")
        return len(new) == len(old) and all(
            is_visible(after) and _count_spaces(after) == _count_spaces(before)
            for before, after in compress(zip(old, new, strict=True), map(ne, old, new))
        )

    def admits_edit(self, edit: Edit) -> bool:
        return not _count_spaces(self.target.text[edit.start : edit.end] + edit.replacement)

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        before, *inside, after = self._pieces(text, offsets)
        first_tag = self.target.aim.first_tag
        allowed = _allowed(self.labels, self.target.label, 0 if first_tag else len(inside))
        if ALWAYS in inside:  # pushing an entity out of sight does not break it
            return Clauses([(ALWAYS, ALWAYS)] * len(allowed), allowed)
        if first_tag:
            return Clauses([(inside[0], inside[0]), (inside[0], before)], allowed)
        boundaries = [(inside[0], before), (inside[-1], after)]
        return Clauses([(piece, piece) for piece in inside] + boundaries, allowed)

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str | None:
        pieces = self._pieces(text, offsets)
        if ALWAYS in pieces[1:-1]:
            return None
        predicted = entities_of(token_tags(pieces, best, self.labels))
        any_end, end = self.target.aim.first_tag, len(pieces) - 1
        in_place = (e.type for e in predicted if e.start == 1 and (any_end or e.end == end))
        return next(in_place, OUTSIDE)

    def _pieces(self, text: str, offsets: Offsets) -> list[int]:
        """Find the first pieces of the entity's tokens and of one token on each side.

        Those alone decide whether the entity is predicted.
        """
        first, row = max(0, self._start - 1), self._row
        if text == self.target.text:
            near = row.spans[first : self._end + 1]
        else:
            rest = text.split(" ", self.target.text.count(" ", 0, row.spans[first].start))[-1]
            shift = len(text) - len(rest)
            spans = token_spans(self.target.tokens[first : self._end + 1], rest)
            near = [Span(start + shift, end + shift) for start, end in spans]
        pieces = first_pieces(near, offsets)
        before = [ALWAYS] if self._start == 0 else []
        after = [ALWAYS] if self._end == len(row.spans) else []
        return before + pieces + after


class _Row(NamedTuple):
    chunks: Sequence[str]
    spans: Sequence[Span]


@lru_cache(maxsize=64)
def _row_of(text: str, tokens: tuple[str, ...]) -> _Row:
    """Split a row into tokens. It is cached, so that a row's entities share the work."""
    return _Row(text.split(" "), token_spans(tokens, text))


def first_pieces(tokens: Sequence[Span], offsets: Offsets) -> list[int]:
    """Find each token's first position, or ALWAYS if it was cut off or gave no piece."""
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
def _allowed(labels: tuple[str, ...], entity_type: str | None, length: int) -> NDArray[np.bool_]:
    """List the tags that satisfy each clause, as a mask (clauses, 2, labels).

    `length` is the entity's number of tokens. With 0, only its start is judged.
    """
    of_type, leaves_open, continues = tag_masks(labels, entity_type)
    inner = [leaves_open & continues] * (length - 2)
    by_token = [of_type] if length <= 1 else [leaves_open, *inner, continues]
    starts = (of_type & ~continues, ~leaves_open)  # the first does not join the token before
    ends = (of_type & ~leaves_open, ~continues)  # the next token does not join the last
    return np.array([*[(mask, mask) for mask in by_token], starts, *([ends] if length else [])])


@lru_cache(maxsize=1024)
def tag_masks(labels: tuple[str, ...], entity_type: str | None) -> NDArray[np.bool_]:
    """Mark this type's tags, those that leave it open, and those that continue it: (3, labels)."""
    tags = list(map(read_tags(labels).__getitem__, labels))
    roles = np.array([(True, tag.leaves_open, tag.continues) for tag in tags]).T
    return roles & np.array([tag.type == entity_type for tag in tags])


def _count_spaces(text: str) -> int:
    return sum(map(str.isspace, text))
