"""Represent a text as a sequence of words, some of which have been replaced."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from subvert.attacks.base import Case, NothingToEdit
from subvert.lexicon.stopwords import is_stopword
from subvert.records import Edit, Span
from subvert.text import apply_edits, compound_spans, copy_case, edits_between


@dataclass(frozen=True)
class Wording:
    original: str
    spans: Sequence[Span]  # the words that an attack may look at
    swaps: Mapping[int, str] = field(default_factory=dict)  # replacements, by the word's index

    @classmethod
    def of(cls, case: Case[Any]) -> "Wording":
        """Split the case's text into words, and keep those inside its focus."""
        start, end = case.focus
        spans = [s for s in compound_spans(case.text) if start <= s.start and s.end <= end]
        return cls(case.text, spans)

    def __getitem__(self, index: int) -> str:
        return self.swaps.get(index, self.original[slice(*self.spans[index])])

    @cached_property
    def text(self) -> str:
        return self._spliced(Span(0, len(self.original)))

    def content_words(self) -> list[int]:
        """List the indices of words that are not stopwords. Raise NothingToEdit if none is left."""
        if indices := [index for index in range(len(self.spans)) if not is_stopword(self[index])]:
            return indices
        raise NothingToEdit

    def swapped(self, index: int, word: str) -> "Wording":
        return replace(self, swaps={**self.swaps, index: word})

    def without(self, index: int) -> str:
        """Return the text with this word deleted, along with one of the spaces beside it."""
        left, right = self.around(index)
        return left[:-1] + right if left.endswith(" ") else left + right.removeprefix(" ")

    def around(self, index: int) -> tuple[str, str]:
        """Return the text before this word, and the text after it."""
        start, end = self.spans[index]
        return self._spliced(Span(0, start)), self._spliced(Span(end, len(self.original)))

    def nearby(self, index: int, count: int) -> range:
        """Return the indices of `count` words, centred on `index` as far as the text allows."""
        first = max(0, min(index - count // 2, len(self.spans) - count))
        return range(first, min(first + count, len(self.spans)))

    def window(self, index: int, count: int) -> str:
        """Return the text of the `count` words round `index`."""
        words = self.nearby(index, count)
        return self._spliced(Span(self.spans[words[0]].start, self.spans[words[-1]].end))

    def with_case_of(self, index: int, words: Iterable[str]) -> list[str]:
        """Give the words the capitals of the word at `index`, and drop that word and repeats."""
        old = self[index]
        return list(dict.fromkeys(copy_case(old, w) for w in words if w.lower() != old.lower()))

    def edits(self) -> list[Edit]:
        return [
            edit
            for index, word in self.swaps.items()
            for edit in edits_between(
                self.original[slice(*self.spans[index])], word, self.spans[index].start
            )
        ]

    def _spliced(self, part: Span) -> str:
        """Return this part of the original text, with the replacements inside it applied."""
        inside = [
            Edit(start - part.start, end - part.start, word)
            for index, word in self.swaps.items()
            for start, end in [self.spans[index]]
            if part.start <= start and end <= part.end
        ]
        return apply_edits(self.original[slice(*part)], inside)
