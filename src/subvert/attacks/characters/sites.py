"""The places where an edit can go, and the pieces that each edit there would bring in.

Only the site is tokenised, never the whole text, and each distinct site only once.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple, Protocol

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import Postfix, Prefix

from subvert.attacks.characters.rules import Rules
from subvert.lexicon.tables import makes_real_word
from subvert.models.estimates import Splice
from subvert.models.subwords import Encoding
from subvert.records import Edit, Span
from subvert.text import GRAPHEME

NO_PIECE = -1
SWAP = -1  # in place of a code point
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
    symbols: NDArray[np.int32]  # (variants,): the code point written, 0 for a deletion, or SWAP
    pieces: NDArray[np.int32]  # (variants, most pieces), padded with NO_PIECE
    old_pieces: NDArray[np.int32]  # (pieces,)

    def edit(self, text: str, site: Site, index: int) -> Edit:
        start, end = (site.span.start + int(at[index]) for at in (self.starts, self.ends))
        code = self.symbols[index]
        return Edit(
            start, end, text[start:end][::-1] if code == SWAP else chr(code) * (code > 0).item()
        )

    def clear_of(self, site: Site, blocked: Sequence[Span]) -> NDArray[np.bool_]:
        """(variants,): those that neither change nor touch any of the spans."""
        free, offset = np.ones(len(self.starts), bool), site.span.start
        for start, end in blocked:
            if start <= site.span.end and offset <= end:
                free &= (self.ends + offset < start) | (self.starts + offset > end)
        return free


class SplitsTexts(Protocol):
    """A model's tokenizer, or something in its place."""

    def bare_ids(self, texts: Sequence[str]) -> list[list[int]]: ...

    def normalise(self, text: str) -> str: ...


def find_sites(text: str, within: Span, with_gaps: bool) -> list[Site]:
    chunks = [Span(*match.span()) for match in _CHUNK.finditer(text, *within)]
    sites = [Site(chunk, chunk) for chunk in chunks]
    for left, right in pairwise(chunks) if with_gaps else ():
        if text[left.end : right.start] == " ":
            sites.append(Site(Span(left.start, right.end), Span(left.end, right.start)))
    return sites


def sites_in_sight(text: str, focus: Span, encoding: Encoding, with_gaps: bool) -> list[Site]:
    """Those in the window. Of several that no start of a piece parts, only the first few.

    A run of any length may be one unknown piece, or none. So the window bounds the sites.
    """
    seen = encoding.seen_span if encoding.truncated else focus
    within = Span(max(focus.start, seen.start), min(focus.end, seen.end))
    starts, counts, kept = sorted(s for s, _ in encoding.offsets), Counter[tuple[int, bool]](), []
    for site in find_sites(text, within, with_gaps):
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
    def __init__(self, subwords: SplitsTexts, rules: Rules, forbid_real_words: bool) -> None:
        self._subwords, self._rules, self._forbid_real_words = subwords, rules, forbid_real_words
        self._cached = lru_cache(maxsize=_CACHED_SITES)(self._expand)

    def variants(self, text: str, site: Site) -> Variants:
        start, end = site.span
        # Byte-level BPE reads a word differently after a space.
        lead = " " if text[start - 1 : start] == " " else ""
        alphabet = self._rules.alphabet(text, site.span)
        return self._cached(lead, text[start:end], site.region.start - start, site.is_gap, alphabet)

    def _expand(
        self, lead: str, text: str, region_start: int, is_gap: bool, alphabet: str
    ) -> Variants:
        region = Span(region_start, region_start + 1 if is_gap else len(text))
        edits, texts = [], []
        for start, end, symbols in self._rules.choices(text, region, alphabet):
            if is_gap and start == end:  # the chunks on either side have these insertions
                continue
            before, after = lead + text[:start], text[end:]
            edits += [(start, end, SWAP if s[1:] else ord(s) if s else 0) for s in symbols]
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


def splicer(site: Site, variants: Variants, encoding: Encoding) -> Callable[[int], Splice]:
    """From a variant's index to the least of the text's pieces that it replaces."""
    held = encoding.positions_in(site.span)
    if not held:  # it gives no piece, so new ones go after those of the text before it
        ends = (p for p, (_, end) in enumerate(encoding.offsets) if 0 <= end <= site.span.start)
        first = max(ends, default=0 if encoding.context_length else -1) + 1
    else:
        first = held[0]
    old = list(encoding.tokens.ids[first : first + len(held)])

    def splice(index: int) -> Splice:
        new = [piece for piece in variants.pieces[index].tolist() if piece != NO_PIECE]
        lead = Prefix.similarity(old, new)
        tail = Postfix.similarity(old[lead:], new[lead:])
        return Splice(first + lead, first + len(old) - tail, new[lead : len(new) - tail])

    return splice
