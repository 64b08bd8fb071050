"""The single edits of one text, as arrays with a row for each edit."""

from collections.abc import Sequence

import numpy as np

from subvert.attacks.characters.sites import Site
from subvert.attacks.characters.variants import Variants
from subvert.models.fast_loop.splices import Integers, Splices
from subvert.models.inputs.subwords import Encoding
from subvert.records import Edit


class Neighbourhood:
    """It starts empty, and grows as sites are added."""

    def __init__(self, text: str, encoding: Encoding) -> None:
        self._text, self._encoding = text, encoding
        self.sites: list[tuple[Site, Variants]] = []
        self.site_of = np.empty(0, int)  # (rows,): an index into `sites`
        self._variant_of = np.empty(0, int)  # (rows,)
        self.splices = Splices(np.empty(0, int), np.empty(0, int), np.empty((0, 1), np.int32))

    def __len__(self) -> int:
        return len(self.site_of)

    def add(self, sites: Sequence[tuple[Site, Variants, Integers]]) -> None:
        """Add a row for each of the variants that are listed beside their site."""
        numbers = range(len(self.sites), len(self.sites) + len(sites))
        self.sites += [(site, variants) for site, variants, _ in sites]
        self.site_of = np.r_[self.site_of, np.repeat(numbers, [len(s[2]) for s in sites])]
        self._variant_of = np.concatenate([self._variant_of, *(listed for *_, listed in sites)])
        new = (v.splices(site, self._encoding).take(listed) for site, v, listed in sites)
        self.splices = Splices.joined([self.splices, *new])

    def edit(self, row: int) -> Edit:
        site, variants = self.sites[self.site_of[row]]
        return variants.edit(self._text, site, self._variant_of[row])

    def text(self, row: int) -> str:
        start, end, replacement = self.edit(row)
        return self._text[:start] + replacement + self._text[end:]
