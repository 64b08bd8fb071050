"""The places in a text where an edit can go."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from subvert.models.inputs.subwords import Encoding
from subvert.records import Span
from subvert.text import GRAPHEME

_LIGHTEST = -6.0
# A run with no spaces, as in Chinese or a URL, is cut into several sites.
_CHUNK = regex.compile(rf"(?:(?!\s)(?:{GRAPHEME.pattern})){{1,20}}")
_SITES_PER_PIECE = 8


class Site(NamedTuple):
    """A chunk of text, or the space between two chunks."""

    span: Span  # what is tokenised
    region: Span  # what is edited

    @property
    def is_gap(self) -> bool:
        return self.span != self.region


def find_sites(text: str, within: Span, with_gaps: bool) -> list[Site]:
    chunks = [Span(*match.span()) for match in _CHUNK.finditer(text, *within)]
    sites = [Site(chunk, chunk) for chunk in chunks]
    for left, right in pairwise(chunks) if with_gaps else ():
        if text[left.end : right.start] == " ":
            sites.append(Site(Span(left.start, right.end), Span(left.end, right.start)))
    return sites


def sites_in_sight(text: str, focus: Span, encoding: Encoding, with_gaps: bool) -> list[Site]:
    """List the sites in the model's window.

    A run of any length may be one unknown piece, or none. Inside such a run only the first few
    sites are kept, so that the window bounds their number.
    """
    seen = encoding.seen_span if encoding.truncated else focus
    within = Span(max(focus.start, seen.start), min(focus.end, seen.end))
    starts, counts, kept = sorted(s for s, _ in encoding.offsets), Counter[tuple[int, bool]](), []
    for site in find_sites(text, within, with_gaps):
        place = bisect_left(starts, site.span.end), site.is_gap
        counts[place] += 1
        if counts[place] <= _SITES_PER_PIECE:
            kept.append(site)
    return kept


def site_weights(
    sites: Sequence[Site], offsets: Sequence[tuple[int, int]], norms: NDArray[np.floating]
) -> NDArray[np.floating]:
    """Give the log of each site's largest gradient norm, with the heaviest at 0."""
    at_character = np.zeros(max(end for _, end in (*offsets, *(site.span for site in sites))))
    for (start, end), norm in zip(offsets, norms, strict=True):
        at_character[start:end] = np.maximum(at_character[start:end], norm)
    largest = np.array([at_character[slice(*site.span)].max() for site in sites]) + 1e-30
    return np.log(largest / largest.max()).clip(_LIGHTEST)
