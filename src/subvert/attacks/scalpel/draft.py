"""A text under edit, which remembers where each of its characters came from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from subvert.records import Edit, Span
from subvert.text import apply_edits

_WRITTEN = -1


@dataclass(frozen=True)
class Draft:
    original: str
    text: str
    origins: NDArray[np.int64]  # (characters,): the index in the original, or _WRITTEN

    @classmethod
    def of(cls, text: str) -> "Draft":
        return cls(text, text, np.arange(len(text)))

    def after(self, edit: Edit) -> "Draft":
        """Apply an edit, whose span indexes the current text."""
        written = np.full(len(edit.replacement), _WRITTEN)
        origins = np.concatenate([self.origins[: edit.start], written, self.origins[edit.end :]])
        return Draft(self.original, apply_edits(self.text, [edit]), origins)

    def locate(self, span: Span) -> Span:
        """Find where a span of the original lies now, with all that was written at its ends."""
        now, before = self._kept
        first, last = np.searchsorted(before, span)
        return Span(int(now[first - 1]) + 1, int(now[last]))

    def edits(self) -> list[Edit]:
        """Give the whole change, as edits of the original."""
        now, before = self._kept
        breaks = np.flatnonzero((np.diff(now) > 1) | (np.diff(before) > 1))
        edits = [
            Edit(int(before[i]) + 1, int(before[i + 1]), self.text[now[i] + 1 : now[i + 1]])
            for i in breaks
        ]
        return [edit for edit in edits if self.original[edit.start : edit.end] != edit.replacement]

    @cached_property
    def _kept(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Give the untouched characters' indices now and before, between two sentinels."""
        now = np.flatnonzero(self.origins != _WRITTEN)
        return np.r_[-1, now, len(self.text)], np.r_[-1, self.origins[now], len(self.original)]
