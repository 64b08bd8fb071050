"""The ways in which tools count the offsets of spans, and how to tell which one was used.

subvert counts code points, as Python does. Tools that run in a browser count an emoji as two
UTF-16 units, some editors count a Windows line end as one character, and programs in Go or Rust
count UTF-8 bytes. No format records its choice, but with the wrong one the spans cut words.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from subvert.text import GRAPHEME

# In these scripts a name is often joined to the next letter, so a cut there is no sign of a fault.
_JOINED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_IN_A_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}]--[{_JOINED}]]{{2}}|\d{{2}}", regex.V1)
_JOINS_A_GRAPHEME = regex.compile(r"[\p{M}\u200d\p{RI}\p{Emoji_Modifier}]|\r\n")
# Another unit is chosen only if it mends this many times more spans than it spoils.
_MENDED_PER_SPOILT = 3
# The code points from which a character takes one more unit.
_WIDER_FROM = {None: (), "utf-16-le": (0x10000,), "utf-8": (0x80, 0x800, 0x10000)}


@dataclass(frozen=True)
class Counting:
    """One way to count offsets."""

    description: str
    encoding: str | None = None  # whose code units are counted; None counts code points
    crlf_is_one: bool = False
    by_graphemes: bool = False  # whether a letter with its accents, or a joined emoji, is one
    shifts: tuple[int, int] = (0, 0)  # added to a span's start and end

    def code_points(self, text: str, start: int, end: int) -> tuple[int, int] | None:
        """Convert a span's offsets. Returns None if one lies outside the text or in a character."""
        start, end = start + self.shifts[0], end + self.shifts[1]
        if not (self.encoding or self.crlf_is_one or self.by_graphemes):
            return (start, end) if 0 <= start <= end <= len(text) else None
        first, last = _code_point(self, text, start), _code_point(self, text, end)
        return None if first is None or last is None or first > last else (first, last)

    def differs_on(self, text: str) -> bool:
        """Tell whether some offset in this text is not the same as in code points."""
        if self.by_graphemes:
            return _JOINS_A_GRAPHEME.search(text) is not None
        if self.crlf_is_one and "\r\n" in text:
            return True
        return any(self.shifts) or (not text.isascii() and self.length(text) != len(text))

    def length(self, text: str) -> int:
        """Count the text's units, with no regard to line ends."""
        if self.encoding is None:
            return len(text)
        return len(text.encode(self.encoding, "replace")) // len("a".encode(self.encoding))


CODE_POINTS = Counting("code points")
UTF_16 = Counting("UTF-16 units, in which an emoji is two", "utf-16-le")
EDITORS_UNITS = (
    UTF_16,
    Counting("characters, of which a Windows line end is one", crlf_is_one=True),
    Counting("UTF-16 units, with one for a Windows line end", "utf-16-le", crlf_is_one=True),
)
OTHER_UNITS = (*EDITORS_UNITS, Counting("UTF-8 bytes", "utf-8"))
GRAPHEMES = Counting("graphemes, in which a letter with its accents is one", by_graphemes=True)
OTHER_ENDS = (
    Counting("code points, with each end on the span's last character", shifts=(0, 1)),
    Counting("code points from 1, with each end on the span's last character", shifts=(-1, 0)),
    Counting("code points from 1", shifts=(-1, -1)),
)


class Fit(NamedTuple):
    """How well the spans of one text fit it, in one way of counting."""

    spans: Sequence[tuple[int, int]]
    misfits: int  # spans that cut a word. All are misfits if one cannot be read at all
    is_valid: bool = True


def cuts_a_word(text: str, start: int, end: int) -> bool:
    return any(at and _IN_A_WORD.fullmatch(text[at - 1 : at + 1]) for at in (start, end))


class CountingChoice:
    """Works out from many texts how their spans were counted."""

    def __init__(self, countings: Iterable[Counting]) -> None:
        self._others = tuple(countings)
        self._mended, self._spoilt = Counter[Counting](), Counter[Counting]()
        self._ruled_out: set[Counting] = set()
        self._spans = self._misfits = 0
        self._is_valid = True
        self._ambiguous = 0

    def add(self, text: str, count: int, fit: Callable[[Counting], Fit]) -> None:
        """Weigh one text, which has `count` spans."""
        usual, is_ambiguous = fit(CODE_POINTS), False
        self._spans += count
        self._misfits += usual.misfits
        self._is_valid &= usual.is_valid
        for counting in self._others:
            if counting in self._ruled_out or not counting.differs_on(text):
                continue
            other = fit(counting)
            self._mended[counting] += max(0, usual.misfits - other.misfits)
            self._spoilt[counting] += max(0, other.misfits - usual.misfits)
            if other.misfits and any(counting.shifts):
                self._ruled_out.add(counting)  # a shift moves every span, so it must fit them all
            if counting is UTF_16 and other.is_valid and usual.is_valid:
                is_ambiguous = other.misfits == usual.misfits and other.spans != usual.spans
        self._ambiguous += is_ambiguous

    @property
    def best(self) -> Counting:
        """Code points, unless another way clearly fits better."""
        # A lone span that stops one letter short may well be meant, as in a German genitive.
        may_shift = 2 * self._misfits > self._spans and (self._misfits > 1 or not self._is_valid)
        better = [
            counting
            for counting in self._others
            if counting not in self._ruled_out
            and self._mended[counting] > _MENDED_PER_SPOILT * self._spoilt[counting]
            and (may_shift or not any(counting.shifts))
        ]
        return max(better, key=lambda c: self._mended[c] - self._spoilt[c], default=CODE_POINTS)

    @property
    def untested(self) -> list[Counting]:
        """The other ways that no text has spoken for or against."""
        return [c for c in self._others if not (self._mended[c] or self._spoilt[c])]

    @property
    def undecided_texts(self) -> int:
        """How many texts have other spans in UTF-16 units, if no text shows which were meant."""
        return self._ambiguous if UTF_16 in self.untested else 0


def _code_point(counting: Counting, text: str, offset: int) -> int | None:
    offsets = _offsets_of_code_points(counting, text)
    index = int(offsets.searchsorted(offset, side="right")) - 1
    return index if index >= 0 and offsets[index] == offset else None


@lru_cache(maxsize=8)  # all the spans of one text are converted in a row
def _offsets_of_code_points(counting: Counting, text: str) -> NDArray[np.int64]:
    """(code points + 1,): where each starts in this way of counting, and where the text ends."""
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    widths = np.ones(len(codes), np.int64)
    for first_wider in _WIDER_FROM[counting.encoding]:
        widths += codes >= first_wider
    if counting.crlf_is_one:
        widths[1:] -= (codes[:-1] == ord("\r")) & (codes[1:] == ord("\n"))
    if counting.by_graphemes:
        widths[:] = 0
        widths[[grapheme.start() for grapheme in GRAPHEME.finditer(text)]] = 1
    return np.concatenate([[0], widths.cumsum()])
