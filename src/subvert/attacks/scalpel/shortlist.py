"""One round's candidates for a model with no estimates, and which of them to ask about next."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from subvert.attacks.characters.sites import Site
from subvert.attacks.scalpel.candidates import Candidates
from subvert.attacks.scalpel.gain_model import FEATURES, TRAITS, GainModel
from subvert.attacks.ties import first_highest
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits

_OPTIMISM = 2.5  # standard deviations


class Shortlist:
    def __init__(
        self,
        text: str,
        sites: Iterator[Search[Candidates]],
        allows: Callable[[str], bool],
        gains: GainModel,
    ) -> None:
        """`sites` gives each site's candidates, best site first. It is read only as needed."""
        self._text, self._sites, self._allows, self._gains = text, sites, allows, gains
        self._opened = 0
        self.rows: list[tuple[Candidates, int]] = []  # each candidate's site, and its variant there
        self._features = np.empty((0, len(FEATURES)))
        self._traits = np.empty((0, len(TRAITS)), np.int64)
        self._untried = np.empty(0, bool)

    def site(self, row: int) -> Site:
        return self.rows[row][0].site

    def edit(self, row: int) -> Edit:
        found, index = self.rows[row]
        return found.variants.edit(self._text, found.site, index)

    def text(self, row: int) -> str:
        return apply_edits(self._text, [self.edit(row)])

    def learn(self, rows: list[int], falls: list[float]) -> None:
        self._gains.observe(
            self._features[rows], self._traits[rows], self._gains.gain(np.array(falls))
        )

    def open(self, count: int) -> Search[bool]:
        """Open sites until there are `count`. Return False if that adds none."""
        sites = []
        for shortlisting in islice(self._sites, max(0, count - self._opened)):
            sites.append((yield from shortlisting))
        if sites:
            self._opened += len(sites)
            self.rows += [(site, index) for site in sites for index in site.indices]
            self._features = np.concatenate([self._features, *(site.features for site in sites)])
            self._traits = np.concatenate([self._traits, *(site.traits for site in sites)])
            self._untried = np.r_[self._untried, np.ones(len(self.rows) - len(self._untried), bool)]
        return bool(sites)

    def choose(self, count: int) -> Search[list[int]]:
        """Choose up to `count` allowed, untried edits, at most one a site, as indices into `rows`.

        They are ranked by their predicted gain plus `_OPTIMISM` standard deviations.
        """
        chosen: list[int] = []
        while not chosen and (self._untried.any() or (yield from self.open(self._opened + 1))):
            rows = np.flatnonzero(self._untried)
            mean, spread = self._gains.predict(self._features[rows], self._traits[rows])
            hope, sites = mean + _OPTIMISM * spread, self._traits[rows, 0]
            while len(chosen) < count and np.isfinite(hope).any():
                best = first_highest(hope)
                self._untried[rows[best]], hope[best] = False, -np.inf
                if self._allows(self.text(rows[best])):
                    chosen.append(int(rows[best]))
                    hope[sites == sites[best]] = -np.inf
        return chosen
