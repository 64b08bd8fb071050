"""In place of a tokenizer that cannot be seen: the bundled word list, longest match first.

Most tokenizers keep common words whole, so this tells which edits bring a meaningful piece in.
"""

import zlib
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from subvert.lexicon.tables import common_words

_RUN = regex.compile(r"\w+|\S")
_LONGEST = 15  # a piece's id ends in its length
_SHORTEST_WORD = 3


class WordPieces:
    def bare_ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [
            [i for run in _RUN.findall(text.lower()) for i in _pieces(run)] or [0] for text in texts
        ]

    def normalise(self, text: str) -> str:
        return text.lower()


def lengths_of(pieces: NDArray[np.int32]) -> NDArray[np.int32]:
    return pieces % (_LONGEST + 1)


@lru_cache(maxsize=2**14)
def _pieces(run: str) -> tuple[int, ...]:
    """Split a run into known words. Each stretch between them is one piece."""
    words, beginnings = common_words(), _beginnings()
    found, start, loose = [], 0, 0
    while start < len(run):
        is_possible = run[start : start + _SHORTEST_WORD] in beginnings  # far cheaper to test
        ends = range(min(len(run), start + _LONGEST), start + _SHORTEST_WORD - 1, -1)
        if is_possible and (end := next((end for end in ends if run[start:end] in words), 0)):
            if loose < start:
                found.append(_id(run[loose:start], loose, 1))
            found.append(_id(run[start:end], start, end - start))
            start = loose = end
        else:
            start += 1
    if loose < len(run):
        found.append(_id(run[loose:], loose, 1))
    return tuple(found)


@cache
def _beginnings() -> frozenset[str]:
    return frozenset(word[:_SHORTEST_WORD] for word in common_words())


@lru_cache(maxsize=2**14)
def _id(piece: str, start: int, length: int) -> int:
    return zlib.crc32(ascii((piece, start > 0)).encode()) % 2**26 * (_LONGEST + 1) + length
