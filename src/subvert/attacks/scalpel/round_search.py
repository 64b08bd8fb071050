"""One round: find the single edit that lowers the margin most, in few queries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from subvert.attacks.scalpel.candidates import Candidates
from subvert.attacks.scalpel.gain_model import FEATURES, TRAITS, GainModel, gain
from subvert.attacks.ties import first_highest, lowest, lowest_first
from subvert.models.views import ScoreView
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits

FIRST_SITES = 4  # each query opens one more
_OPTIMISM = 2.5  # standard deviations
_TRIES_PER_WIDENING = 12  # a long round asks several at once, which keeps batches full


@dataclass(frozen=True)
class Effort:
    """How one round searches."""

    tries: int
    persistence: float  # a round that all but flips gets 1 + this times its tries
    most: float  # queries, however near it comes
    stop_on_flip: bool
    adapt: bool

    def is_enough(self, tried: int, best: float, margin: float) -> bool:
        if self.stop_on_flip and best < 0:
            return True
        nearness = 1 - best / margin if 0 <= best < margin and self.stop_on_flip else 0
        # Rounded, or a fall in the last bits of the margin would earn one more try.
        return tried >= min(self.most, round(self.tries * (1 + self.persistence * nearness), 2))


class RoundSearch:
    def __init__(
        self,
        text: str,
        sites: Iterator[Search[Candidates]],
        allows: Callable[[str], bool],
        gain_model: GainModel,
    ) -> None:
        """`sites` gives each site's candidates, best site first. It is read only as needed."""
        self._text, self._sites, self._allows, self._gain_model = text, sites, allows, gain_model
        self._opened = 0
        self._edits: list[Edit] = []
        self._features = np.empty((0, len(FEATURES)))
        self._traits = np.empty((0, len(TRAITS)), np.int64)
        self._untried = np.empty(0, bool)
        self.margins: dict[Edit, float] = {}

    @property
    def had_candidates(self) -> bool:
        return bool(self._edits)

    @property
    def best(self) -> Edit:
        """The edit with the lowest margin. A flip goes before its near ties."""
        flips = [edit for edit, margin in self.margins.items() if margin < 0]
        return lowest(flips or self.margins, self.margins.__getitem__)

    def finalists(self, count: int) -> list[Edit]:
        """The best edit, then the best of other sites, as far as those fool the model."""
        site_of = dict(zip(self._edits, self._traits[:, 0], strict=True))
        best_by_site: dict[int, Edit] = {}
        for edit in lowest_first(self.margins, self.margins.__getitem__):
            best_by_site.setdefault(site_of[edit], edit)
        best, *others = best_by_site.values()
        return [best, *(edit for edit in others if self.margins[edit] < 0)][:count]

    def run(self, model: ScoreView, margin: float, effort: Effort) -> Search[None]:
        """`margin` is that of the text as it stands, or infinite if it was not asked for."""
        tried = 0  # with those whose answer a constraint held back
        while True:
            best = min(self.margins.values(), default=margin)
            if tried and effort.is_enough(tried, best, margin):
                return
            yield from self._open(FIRST_SITES + tried)
            chosen = yield from self._choose(1 + tried // _TRIES_PER_WIDENING)
            if not chosen:
                return
            answers = yield from model.margins(chosen.values())
            tried += len(chosen)
            rows = [row for row, text in chosen.items() if text in answers]
            self.margins.update({self._edits[row]: answers[chosen[row]] for row in rows})
            if effort.adapt and np.isfinite(margin):
                gains = np.array([gain(margin - answers[chosen[row]]) for row in rows])
                self._gain_model.observe(self._features[rows], self._traits[rows], gains)

    def _open(self, count: int) -> Search[bool]:
        """Widen the field to `count` sites. False if that adds none."""
        sites = []
        for shortlisting in islice(self._sites, max(0, count - self._opened)):
            sites.append((yield from shortlisting))
        if sites:
            self._opened += len(sites)
            self._edits += [edit for site in sites for edit in site.edits]
            self._features = np.concatenate([self._features, *(site.features for site in sites)])
            self._traits = np.concatenate([self._traits, *(site.traits for site in sites)])
            added = len(self._edits) - len(self._untried)
            self._untried = np.concatenate([self._untried, np.ones(added, bool)])
        return bool(sites)

    def _choose(self, count: int) -> Search[dict[int, str]]:
        """Up to `count` allowed texts, each from another site, by their candidate's row."""
        chosen: dict[int, str] = {}
        while not chosen and (self._untried.any() or (yield from self._open(self._opened + 1))):
            mean, spread = self._gain_model.predict(self._features, self._traits)
            hope, sites = mean + _OPTIMISM * spread, self._traits[:, 0]
            eligible = self._untried.copy()
            while len(chosen) < count and eligible.any():
                row = first_highest(np.where(eligible, hope, -np.inf))
                self._untried[row] = eligible[row] = False
                text = apply_edits(self._text, [self._edits[row]])
                if self._allows(text):
                    chosen[row] = text
                    eligible &= sites != sites[row]
        return chosen
