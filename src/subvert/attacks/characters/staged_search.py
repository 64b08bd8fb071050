"""Rank a text's single edits in stages, each dearer and more exact than the one before.

A *schedule* says how many edits go on to each stage. Scalpel, the exhaustive check and hardening
each have one. Only ranks and ratios decide anything, so the scale of the logits does not matter.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.characters.neighbourhood import Neighbourhood
from subvert.attacks.characters.sites import Site
from subvert.attacks.characters.variants import Variants
from subvert.attacks.ties import lowest_first
from subvert.models.fast_loop.splices import NO_PIECE, Integers, Splices
from subvert.models.fast_loop.traces import Trace
from subvert.models.views.access import GradientView, ScoreView
from subvert.scheduling.scheduler import Search

_NEIGHBOURS = 2  # tokens on each side of a change, which a finer estimate computes too
_FEW_EDITS = 1500  # so few share too few pieces for a rough estimate to save work
_SHALLOW = 12  # layers
_TIES_SETTLED = 64  # among so many of the best, rounding never decides the order

Ask = Callable[[Iterable[str]], Search[dict[str, float]]]


class Stage(IntEnum):
    """A lower score is better. All but the prior are margins."""

    PRIOR = 0  # the schedule's own guess, which costs no pass
    ROUGH = 1  # each new piece is estimated alone, and the edit gets the lowest of them
    ESTIMATE = 2  # the new pieces are estimated together
    FINER = 3  # and with their neighbours
    FULL = 4  # a query; the victim scores it again in float32 if its sign is in doubt


class StagedSearch:
    def __init__(
        self,
        neighbourhood: Neighbourhood,
        model: ScoreView,
        trace: Trace | None,
        allows: Callable[[str], bool],
        ask: Ask | None = None,
    ) -> None:
        """Estimates need a `trace`. `ask` takes the place of the model's own `margins`."""
        self.edits, self._model, self._trace = neighbourhood, model, trace
        self._ask = ask or model.margins
        self._is_allowed = cache(lambda row: allows(neighbourhood.text(row)))
        # (stages, rows). NaN is not scored yet, and infinity was refused by a constraint.
        self.scores = np.empty((len(Stage), 0))

    def add(self, sites: Sequence[tuple[Site, Variants, Integers]]) -> Integers:
        """Add these variants of these sites, and return their rows."""
        before = len(self.edits)
        if sites:
            self.edits.add(sites)
            unscored = np.full((len(Stage), len(self.edits) - before), np.nan)
            self.scores = np.hstack([self.scores, unscored])
        return np.arange(before, len(self.edits))

    def scored(self, stage: Stage) -> Integers:
        return np.flatnonzero(np.isfinite(self.scores[stage]))

    @property
    def lowest_margin(self) -> float:
        """The lowest that a full pass has shown, or infinity."""
        return float(np.fmin.reduce(self.scores[Stage.FULL], initial=np.inf))

    @property
    def is_deep(self) -> bool:
        """A deep network's estimates miss most of what an edit does through other words."""
        return self._trace is not None and len(self._trace.layers) > _SHALLOW

    def allowed(self, rows: Iterable[int], count: int) -> list[int]:
        """Take the first rows that the rules and the budget allow."""
        return list(islice(filter(self._is_allowed, rows), count))

    def best(self, scores: NDArray[np.floating], count: int, each_site: int = 0) -> list[int]:
        """List the `count` best edits by these scores, and then the best few of each site."""
        rows = np.flatnonzero(np.isfinite(scores))
        order = rows[np.argsort(scores[rows], kind="stable")].tolist()
        order[:_TIES_SETTLED] = lowest_first(sorted(order[:_TIES_SETTLED]), scores.__getitem__)
        chosen, taken = self.allowed(order, count), Counter[int]()
        for row in order if each_site else ():
            site = self.edits.site_of[row]
            if taken[site] < each_site and self._is_allowed(row):
                taken[site] += 1
                chosen.append(row)
        return list(dict.fromkeys(chosen))

    def best_for_each_piece(self, scores: NDArray[np.floating]) -> list[int]:
        """List enough of the edits with a score to bring in every piece that any of them does."""
        rows = np.array(self.best(scores, len(scores)), int)
        pieces = self.edits.splices.pieces[rows]  # (rows, most pieces)
        _, firsts = np.unique(pieces, return_index=True)
        return rows[np.unique(firsts // pieces.shape[1])].tolist()

    def waiting(
        self, by: Stage, to: Stage, among: NDArray[np.bool_] | bool = True
    ) -> NDArray[np.floating]:
        """Give the scores `by` one stage of those edits that have not gone `to` another yet."""
        return np.where(among & np.isnan(self.scores[to]), self.scores[by], np.nan)

    def draw(self, site: int, stage: Stage, count: int, rng: np.random.Generator) -> list[int]:
        """Draw edits of one site at random, among those with no score at this stage."""
        rows = np.flatnonzero((self.edits.site_of == site) & np.isnan(self.scores[stage]))
        return self.allowed(rng.permutation(rows).tolist(), count)

    def score(self, stage: Stage, rows: Sequence[int] | Integers) -> Search[Integers]:
        """Score those of the rows that have no score at this stage yet, and return them."""
        new = np.array(rows, int)
        new = new[np.isnan(self.scores[stage, new])]
        if not len(new):
            return new
        splices = self.edits.splices.take(new)
        if stage is Stage.FULL:
            texts = [self.edits.text(row) for row in new]
            answers = yield from self._ask(texts)
            found = np.array([answers.get(text, np.inf) for text in texts])
        elif stage is Stage.ROUGH:
            found = yield from self._by_worst_piece(splices)
        else:
            neighbours = _NEIGHBOURS if stage is Stage.FINER else 0
            found = yield from self._estimates(splices, neighbours)
        self.scores[stage, new] = found
        return new

    def estimate_cheaply(self, rows: Integers) -> Search[Stage]:
        """Score the rows at the stage that suits their number, and return that stage."""
        stage = Stage.ROUGH if len(rows) > _FEW_EDITS else Stage.ESTIMATE
        yield from self.score(stage, rows)
        return stage

    def _estimates(self, splices: Splices, neighbours: int = 0) -> Search[NDArray[np.floating]]:
        assert self._trace and isinstance(self._model, GradientView)
        return self._model.estimates(self._trace, splices, neighbours)

    def _by_worst_piece(self, splices: Splices) -> Search[NDArray[np.floating]]:
        """A site's edits share most of their pieces, so this takes a quarter of the work."""
        is_used = splices.pieces != NO_PIECE
        is_used[:, 0] = True  # an edit that only removes pieces is estimated as it is
        owners = np.nonzero(is_used)[0]
        singles = np.c_[splices.starts[owners], splices.ends[owners], splices.pieces[is_used]]
        distinct, numbers = np.unique(singles, axis=0, return_inverse=True)
        alone = Splices(distinct[:, 0], distinct[:, 1], distinct[:, 2:])
        margins = np.full(is_used.shape, np.inf)
        margins[is_used] = (yield from self._estimates(alone))[numbers.ravel()]
        return margins.min(1)
