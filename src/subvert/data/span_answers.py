"""A tagging function's answer to one text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subvert.data.offsets import CODE_POINTS, Counting
from subvert.data.spans import ENDS, STARTS, spans_in
from subvert.records import TypedSpan

_ALWAYS_READ_WHOLE = 32  # spans


class SpanAnswer:
    """Its spans are read only where they are needed.

    Each entity of a document is attacked by itself, and every answer lists all the entities. To
    read each answer whole would take time in the square of their number.
    """

    def __init__(self, items: Sequence[Any], text: str, counting: Counting = CODE_POINTS) -> None:
        self._items, self._text, self._counting = items, text, counting
        self._is_short = len(items) <= _ALWAYS_READ_WHOLE
        self._first_spans = self._read(items if self._is_short else items[:1])  # checks their form

    def __iter__(self) -> Iterator[TypedSpan]:
        return iter(self._all_spans)

    def __len__(self) -> int:
        return len(self._all_spans)

    def near(self, start: int, end: int) -> list[TypedSpan]:
        """List the spans that touch these code points, and perhaps some more."""
        if self._is_short or self._offsets is None:
            return self._all_spans
        starts, ends = self._offsets
        drift = self._drift
        touching = np.flatnonzero((starts <= end + drift) & (ends >= start - drift))
        return self._read([self._items[index] for index in touching.tolist()])

    @cached_property
    def _all_spans(self) -> list[TypedSpan]:
        return self._first_spans if self._is_short else self._read(self._items)

    @cached_property
    def _drift(self) -> int:
        """The most by which one of the function's offsets can differ from its code point."""
        text, counting = self._text, self._counting
        return (
            counting.length(text) - len(text) + (text.count("\r\n") if counting.crlf_is_one else 0)
        )

    @cached_property
    def _offsets(self) -> list[NDArray[np.int64]] | None:
        """The starts and the ends, each (spans,). None if the spans are not all of one form."""
        first = self._items[0]
        try:
            if isinstance(first, list | tuple):
                getters: list[Any] = [itemgetter(0), itemgetter(1)]
            elif isinstance(first, Mapping):
                getters = [itemgetter(next(n for n in f if n in first)) for f in (STARTS, ENDS)]
            else:
                getters = [
                    attrgetter(next(n for n in f if hasattr(first, n))) for f in (STARTS, ENDS)
                ]
            return [np.fromiter(map(get, self._items), np.int64) for get in getters]
        except (LookupError, AttributeError, TypeError, ValueError, OverflowError):
            return None

    def _read(self, items: Sequence[Any]) -> list[TypedSpan]:
        try:
            return spans_in(items, self._text, checks_quotes=False, counting=self._counting)
        except ValueError as error:
            raise ValueError(f"an answer {error}") from None
