"""Tokenise texts as a network reads them behind a defence."""

from collections.abc import Callable, Sequence

import numpy as np

from subvert.models.inputs.subwords import NO_SPAN, Encoding, Subwords
from subvert.text import edits_between


class DefendedSubwords:
    """Splits a few words into the pieces that they give after the defence."""

    def __init__(self, subwords: Subwords, defence: Callable[[str], str]) -> None:
        self._subwords, self._defence = subwords, defence

    def bare_ids(self, texts: Sequence[str]) -> list[list[int]]:
        readings = list(map(self._read, texts))
        distinct = list(dict.fromkeys(readings))
        ids = dict(zip(distinct, self._subwords.bare_ids(distinct), strict=True))
        return [ids[reading] for reading in readings]

    def normalise(self, text: str) -> str:
        """Change nothing, since a defence may tell apart symbols that the tokenizer reads alike."""
        return text

    def _read(self, text: str) -> str:
        reading = self._defence(text).strip()
        # Byte-level BPE reads a word differently after a space.
        return f" {reading}" if reading and text.startswith(" ") else reading


def placed_in(text: str, reading: str, encoding: Encoding) -> Encoding:
    """Move the offsets of the reading's pieces to what they stand for in the text."""
    shifts = np.zeros(len(reading) + 1, int)  # what each character adds to the positions after it
    for start, end, old in edits_between(_in_lower_case(reading), _in_lower_case(text)):
        shifts[end] += len(old) - (end - start)
    places = (np.arange(len(shifts)) + shifts.cumsum()).clip(0, len(text) - 1).tolist()
    encoding.offsets = [
        span if span == NO_SPAN else (min(places[span[0]], last := places[span[1] - 1]), last + 1)
        for span in encoding.offsets
    ]
    return encoding


def _in_lower_case(text: str) -> str:
    return lower if len(lower := text.lower()) == len(text) else text
