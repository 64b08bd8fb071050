"""Every edit of one site, with the pieces that it would bring in.

Only the site is tokenised, never the whole text, and each distinct site only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.characters.rules import Rules
from subvert.attacks.characters.sites import Site
from subvert.lexicon.tables import makes_real_word
from subvert.models.fast_loop.splices import NO_PIECE, Splices
from subvert.models.inputs.subwords import Encoding
from subvert.records import Edit, Span

SWAP = -1  # in place of a code point
_CACHED_SITES = 4096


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
        if code == SWAP:
            return Edit(start, end, text[start:end][::-1])
        return Edit(start, end, chr(code) if code else "")

    def clear_of(self, site: Site, blocked: Sequence[Span]) -> NDArray[np.bool_]:
        """Mark the variants that neither change nor touch any of the spans."""
        free, offset = np.ones(len(self.starts), bool), site.span.start
        for start, end in blocked:
            if start <= site.span.end and offset <= end:
                free &= (self.ends + offset < start) | (self.starts + offset > end)
        return free

    def splices(self, site: Site, encoding: Encoding) -> Splices:
        """Give each edit as the least of the text's pieces that it replaces."""
        if held := encoding.positions_in(site.span):
            first = held[0]
        else:  # it gives no piece, so new ones go after those of the text before it
            ends = (p for p, (_, end) in enumerate(encoding.offsets) if 0 <= end <= site.span.start)
            first = max(ends, default=0 if encoding.context_length else -1) + 1
        old = np.array(encoding.tokens.ids[first : first + len(held)], np.int32)
        new, counts = self.pieces, (self.pieces != NO_PIECE).sum(1, keepdims=True)
        steps = np.arange(min(len(old), new.shape[1]))

        def shared(same: NDArray[np.bool_]) -> NDArray[np.integer]:
            return same.cumprod(1).sum(1, keepdims=True)

        lead = shared(new[:, steps] == old[steps])
        from_the_end = np.take_along_axis(new, (counts - 1 - steps).clip(0), 1)
        is_left = steps < np.minimum(counts, len(old)) - lead
        tail = shared((from_the_end == old[::-1][steps]) & is_left)
        places = lead + np.arange(new.shape[1])
        middle = np.take_along_axis(new, places.clip(max=new.shape[1] - 1), 1)
        middle[places >= counts - tail] = NO_PIECE
        return Splices(first + lead[:, 0], first + len(old) - tail[:, 0], middle)


class SplitsTexts(Protocol):
    """A model's tokenizer, or something in its place."""

    def bare_ids(self, texts: Sequence[str]) -> list[list[int]]: ...

    def normalise(self, text: str) -> str: ...


class Expander:
    """Lists and tokenises the variants of sites, and keeps those of the latest words."""

    def __init__(
        self,
        subwords: SplitsTexts,
        rules: Rules,
        forbid_real_words: bool,
        kept: int = _CACHED_SITES,
    ) -> None:
        self._subwords, self._rules, self._forbid_real_words = subwords, rules, forbid_real_words
        self._cached = lru_cache(maxsize=kept)(self._expand)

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
