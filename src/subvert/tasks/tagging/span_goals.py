"""What breaks an entity that is known by its characters. docs/taggers.md has the rules."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from subvert.data.span_answers import SpanAnswer
from subvert.records import Edit, Span, Target, TypedSpan
from subvert.tasks.goal import ALWAYS, Clauses, Offsets
from subvert.tasks.tagging.goal import EntityGoal
from subvert.tasks.tagging.raw_text import (
    character_edits,
    covering_pieces,
    keeps_spaces,
    spaced_edits,
    words_in,
)
from subvert.tasks.tagging.tags import OUTSIDE, read_tags
from subvert.text import is_visible, token_spans

_NEAR = 120  # This many characters on each side of an entity hold its neighbouring words.

Spans: TypeAlias = Sequence[TypedSpan] | SpanAnswer  # all that a tagger found in one text


class Placed(NamedTuple):
    """The entity in an edited text."""

    kept: list[int]  # the new positions of its original characters, except spaces
    core: Span  # from the first of those characters to the last
    region: Span  # the core, with any characters that edits wrote at its ends


class Reading(NamedTuple):
    """What a tagger's spans say about one entity."""

    prediction: str
    score: float  # of the weakest span that it rests on


class SpanGoal(EntityGoal):
    """The words that the entity touches are no longer one entity of its type.

    Words are those of the edited text. A word that the attack wrote at an end may get any tag.
    """

    def _focus(self) -> Span:
        start, end = self.target.char_start, self.target.char_end
        return super()._focus() if start is None or end is None else Span(start, end)

    def edits_to(self, text: str) -> list[Edit]:
        return list(spaced_edits(self.target.text, text))

    def admits_text(self, text: str) -> bool:
        is_allowed = self._spaces_may_change or keeps_spaces(self.target.text, text)
        return is_allowed and is_visible(text[slice(*self.placed(text).core)])

    def admits_edit(self, edit: Edit) -> bool:
        return self._spaces_may_change or super().admits_edit(edit)

    @property
    def _spaces_may_change(self) -> bool:
        """Tokens must stay whole only where their tags are judged."""
        return self.target.is_raw or self.target.aim.leak

    def placed(self, text: str) -> Placed:
        return _placed(self.target.text, self.focus, text)

    def read(self, text: str, spans: Spans) -> Reading:
        """Read the prediction for this entity from a tagger's own spans."""
        _, core, region = self.placed(text)
        words = [word for word in self._words(text, core) if _overlap(word, core)] or [core]
        low, high = min(region.start, words[0].start), max(region.end, words[-1].end)
        fitting = [
            Reading(span.type, span.score)
            for span in _near(spans, Span(low, high))
            if low <= span.start <= core.start < span.end
            and (self.target.aim.first_tag or core.end <= span.end <= high)
        ]
        right = self.target.label
        return max(
            fitting, key=lambda r: (r.prediction == right, r.score), default=Reading(OUTSIDE, 0)
        )

    def _words(self, text: str, near: Span) -> list[Span]:
        if self.target.is_raw or not keeps_spaces(self.target.text, text):
            return words_in(text, max(0, near.start - _NEAR), near.end + _NEAR)
        # Rows of tokens keep their tokens as words, and only the entity's own are ever needed.
        start, end = self.placed(text).region
        tokens = token_spans(self.target.tokens[self._start : self._end], text[start:end])
        return [Span(start + token.start, start + token.end) for token in tokens]

    def _pieces(self, text: str, offsets: Offsets) -> list[int]:
        _, core, region = self.placed(text)
        words = self._words(text, core)
        pairs = list(zip(words, covering_pieces(words, text, offsets), strict=True))
        inside = _distinct([pair for pair in pairs if _overlap(pair[0], core)], text)

        def neighbour(outside: list[tuple[Span, int]]) -> int:
            """Find the nearest word's piece, unless the attack wrote it or the entity shares it."""
            word, piece = next((pair for pair in outside if pair[1] != ALWAYS), (core, ALWAYS))
            return ALWAYS if _overlap(word, region) or piece in inside else piece

        before = [pair for pair in reversed(pairs) if pair[0].end <= core.start]
        after = [pair for pair in pairs if pair[0].start >= core.end]
        return [neighbour(before), *(inside or [ALWAYS]), neighbour(after)]


class LeakGoal(SpanGoal):
    """Redaction: one of the entity's original letters or digits is left with no tag."""

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self.supporting = np.array([bool(read_tags(labels)[label].type) for label in labels])
        self.opposing = ~self.supporting

    def secrets(self, text: str) -> list[int]:
        """Find where the entity's original letters and digits lie in the text."""
        kept, _, region = self.placed(text)
        places = range(*region) if self.target.aim.written_too else kept
        return [index for index in places if text[index].isalnum()]

    def leaked(self, text: str, spans: Spans) -> int:
        return self._scores(text, spans).count(None)

    def read(self, text: str, spans: Spans) -> Reading:
        scores = self._scores(text, spans)
        if None in scores:
            return Reading(OUTSIDE, 0)
        return Reading(self.target.label or "", min(filter(None, scores), default=1))

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        pieces = self._pieces_of_secrets(text, offsets)
        pieces = [ALWAYS] if ALWAYS in pieces or not pieces else pieces
        return Clauses([(p, p) for p in pieces], np.tile(self.supporting, (len(pieces), 2, 1)))

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str | None:
        if ALWAYS in (pieces := self._pieces_of_secrets(text, offsets)):
            return None
        return self.target.label if all(self.supporting[best[p]] for p in pieces) else OUTSIDE

    def _pieces_of_secrets(self, text: str, offsets: Offsets) -> list[int]:
        """List the first pieces of the words that hold one of those letters or digits."""
        if not (secrets := set(self.secrets(text))):
            return []
        near = Span(min(secrets), max(secrets) + 1)
        words = (word for word in self._words(text, near) if _overlap(word, near))
        held = [word for word in words if not secrets.isdisjoint(range(*word))]
        return list(dict.fromkeys(covering_pieces(held, text, offsets)))

    def _scores(self, text: str, spans: Spans) -> list[float | None]:
        """For each letter or digit, find the best score of a span that covers it, if any does."""
        region = self.placed(text).region
        near = [span for span in _near(spans, region) if _overlap(span, region)]
        return [
            max((span.score for span in near if span.start <= index < span.end), default=None)
            for index in self.secrets(text)
        ]


def span_goal(target: Target, labels: tuple[str, ...]) -> SpanGoal:
    return (LeakGoal if target.aim.leak else SpanGoal)(target, labels)


def is_entity(outcome: Mapping[Any, Any]) -> bool:
    """Tell whether a stored outcome is of an entity, and not of a whole text."""
    return outcome["token_start"] is not None and not math.isnan(outcome["token_start"])


def entity_in(outcome: Mapping[Any, Any], text: str) -> str:
    """Cut a stored outcome's entity out of the original text, or out of an edited one."""
    start, end = outcome.get("char_start"), outcome.get("char_end")
    if start is None or end is None or math.isnan(start):  # it is known by its tokens alone
        return " ".join(text.split(" ")[int(outcome["token_start"]) : int(outcome["token_end"])])
    return text[slice(*_placed(outcome["text"], Span(int(start), int(end)), text).region)]


def _placed(original: str, entity: Span, text: str) -> Placed:
    """Follow the entity's characters from the original text into an edited one."""
    (start, end), (edits, shifts) = entity, character_edits(original, text)
    before, stop = bisect_left(edits, (start,)), bisect_left(edits, (end + 1,))
    shift, inside = shifts[before], [edit for edit in edits[before:stop] if edit.end <= end]
    first, kept, at = start + shift, list[int](), start
    for a, b, new in [*inside, Edit(end, end, "")]:
        kept += [index + shift for index in range(at, a) if not original[index].isspace()]
        at, shift = b, shift + len(new) - (b - a)
    region = Span(first, end + shift)
    return Placed(kept, Span(kept[0], kept[-1] + 1) if kept else region, region)


def _near(spans: Spans, region: Span) -> Sequence[TypedSpan]:
    if isinstance(spans, SpanAnswer):  # with a margin, since pieces are joined as they are read
        return spans.near(region.start - _NEAR, region.end + _NEAR)
    return spans


def _overlap(one: Span | TypedSpan, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _distinct(words: Sequence[tuple[Span, int]], text: str) -> list[int]:
    """List each word's first piece once.

    A word without a piece gives ALWAYS, or is skipped if it has no letter or digit.
    """
    needed = (p for word, p in words if p != ALWAYS or any(map(str.isalnum, text[slice(*word)])))
    return list(dict.fromkeys(needed))
