"""The places where an edit can go, and the pieces that each edit there would bring in.

Only the site is tokenised, never the whole text, and each distinct site only once.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from subvert.attacks.scalpel.rules import Rules
from subvert.lexicon.tables import makes_real_word
from subvert.models.subwords import Subwords
from subvert.records import Span
from subvert.text import GRAPHEME

NO_PIECE = -1
_CACHED_SITES = 4096
_LIGHTEST = -6.0
# A run with no spaces, as in Chinese or a URL, is cut into several sites.
_CHUNK = regex.compile(rf"(?:(?!\s)(?:{GRAPHEME.pattern})){{1,20}}")
_SITES_A_PIECE = 8


class Site(NamedTuple):
    """A chunk of text, or the space between two chunks."""

    span: Span  # what is tokenised
    region: Span  # what is edited

    @property
    def is_gap(self) -> bool:
        return self.span != self.region


@dataclass(frozen=True)
class Variants:
    """One site's edits, no two of which give the same pieces."""

    starts: NDArray[np.int32]  # (variants,), from the start of the site
    ends: NDArray[np.int32]  # (variants,)
    symbols: NDArray[np.int32]  # (variants,): the code point written, or 0 for a deletion
    pieces: NDArray[np.int32]  # (variants, most pieces), padded with NO_PIECE
    old_pieces: NDArray[np.int32]  # (pieces,)


def find_sites(text: str, within: Span, with_gaps: bool) -> list[Site]:
    chunks = [Span(*match.span()) for match in _CHUNK.finditer(text, *within)]
    sites = [Site(chunk, chunk) for chunk in chunks]
    for left, right in pairwise(chunks) if with_gaps else ():
        if text[left.end : right.start] == " ":
            sites.append(Site(Span(left.start, right.end), Span(left.end, right.start)))
    return sites


def within_reach(sites: Sequence[Site], offsets: Sequence[tuple[int, int]]) -> list[Site]:
    """Only the first few of those that no start of a piece parts.

    A run of any length may be one unknown piece, or none. So the window bounds the sites.
    """
    starts, counts, kept = sorted(start for start, _ in offsets), Counter[tuple[int, bool]](), []
    for site in sites:
        place = bisect_left(starts, site.span.end), site.is_gap
        counts[place] += 1
        if counts[place] <= _SITES_A_PIECE:
            kept.append(site)
    return kept


def site_weights(
    sites: Sequence[Site], offsets: Sequence[tuple[int, int]], norms: NDArray[np.floating]
) -> NDArray[np.floating]:
    """(sites,): the log of each site's largest gradient norm, with the heaviest site at 0."""
    at_character = np.zeros(max(end for _, end in (*offsets, *(site.span for site in sites))))
    for (start, end), norm in zip(offsets, norms, strict=True):
        at_character[start:end] = np.maximum(at_character[start:end], norm)
    largest = np.array([at_character[slice(*site.span)].max() for site in sites]) + 1e-30
    return np.log(largest / largest.max()).clip(_LIGHTEST)


class Expander:
    def __init__(self, subwords: Subwords, rules: Rules, forbid_real_words: bool) -> None:
        self._subwords, self._rules, self._forbid_real_words = subwords, rules, forbid_real_words
        self._cached = lru_cache(maxsize=_CACHED_SITES)(self._expand)

    def variants(self, text: str, site: Site) -> Variants:
        start, end = site.span
        # Byte-level BPE reads a word differently after a space.
        lead = " " if text[start - 1 : start] == " " else ""
        return self._cached(lead, text[start:end], site.region.start - start, site.is_gap)

    def _expand(self, lead: str, text: str, region_start: int, is_gap: bool) -> Variants:
        region = Span(region_start, region_start + 1 if is_gap else len(text))
        edits, texts = [], []
        for start, end, symbols in self._rules.choices(text, region):
            if is_gap and start == end:  # the chunks on either side have these insertions
                continue
            before, after = lead + text[:start], text[end:]
            edits += [(start, end, ord(symbol) if symbol else 0) for symbol in symbols]
            texts += [before + symbol + after for symbol in symbols]
        original, *sequences = self._subwords.bare_ids([lead + text, *texts])
        first_with: dict[tuple[int, ...], int | None] = {tuple(original): None}
        for index, ids in enumerate(sequences):
            if not (self._forbid_real_words and makes_real_word(text, texts[index])):
                first_with.setdefault(tuple(ids), index)
        kept = [index for index in first_with.values() if index is not None]
        pieces = _padded([sequences[index] for index in kept])
        starts, ends, codes = np.array(edits, np.int32).reshape(-1, 3)[kept].T
        return Variants(starts, ends, codes, pieces, np.array(original, np.int32))


def _padded(sequences: Sequence[Sequence[int]]) -> NDArray[np.int32]:
    lengths = np.array([len(ids) for ids in sequences], dtype=int)
    padded = np.full((len(sequences), lengths.max(initial=1)), NO_PIECE, np.int32)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = list(chain.from_iterable(sequences))
    return padded
