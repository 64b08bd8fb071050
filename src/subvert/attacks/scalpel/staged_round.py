"""One round for a model with estimates: scalpel's schedule for the staged search."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import inf

import numpy as np

from subvert.attacks.characters.staged_search import Stage, StagedSearch
from subvert.attacks.scalpel.candidates import Candidates
from subvert.attacks.scalpel.gain_model import Floats, prior_mean
from subvert.attacks.scalpel.rounds import FIRST_SITES, Effort, Tried
from subvert.attacks.ties import lowest_first
from subvert.scheduling.scheduler import Search

_MIN_ESTIMATES, _MAX_ESTIMATES = 8, 32  # in one step
_ESTIMATES_PER_SITE = 2  # one more site opens for every so many estimates
_ESTIMATES_PER_CHECK = 48
_MIN_REFINED, _ESTIMATES_PER_REFINED = 2, 10
_PROMISING, _LIKELY = 0.75, 0.5  # shares of the margin that an estimate leaves
_LAST_CHECKS = 2
_TRIES_PER_QUERY = 8  # under a budget: estimates are no queries, but few could be checked
_TRIES_A_FINAL_CHECK = 4  # in the round that decides whether a target survives
_SWEPT_AN_ESTIMATE, _SWEPT_A_REFINED = 25, 200
_CROWDING = 0.5  # the prior worsens by this times the log of an edit's rank in its site
_CONTRADICTED = 0.6  # an error of the estimates, as `_error` measures it
_TRIES_PER_PROBED_SITE, _FIRST_PROBES = 4, 2


def open_sites(
    search: StagedSearch, sites: Iterator[Search[Candidates]], count: int
) -> Search[None]:
    """Add the next sites, until so many are open. Only their shortlists get a prior."""
    opened = []
    for shortlisting in islice(sites, max(0, count - len(search.edits.sites))):
        opened.append((yield from shortlisting))
    rows = search.add([(each.site, each.variants, each.allowed) for each in opened])
    priors = []
    for each in opened:
        priors.append(prior := np.full(len(each.allowed), np.nan))
        # An edit is less likely to be the best, the more of its site's rank above it.
        crowding = _CROWDING * np.log1p(np.arange(len(each.indices)))
        prior[np.searchsorted(each.allowed, each.indices)] = crowding - prior_mean(each.features)
    search.scores[Stage.PRIOR, rows] = np.concatenate([np.empty(0), *priors])


class StagedRound:
    def __init__(
        self,
        search: StagedSearch,
        sites: Iterator[Search[Candidates]],
        effort: Effort,
        margin: float,
        rng: np.random.Generator,
    ) -> None:
        """`sites` gives each site's candidates, heaviest first. It is read only as needed."""
        self._search, self._sites, self._effort, self._margin = search, sites, effort, margin
        self._rng = rng

    def run(self, estimates_a_try: int, sweep: int) -> Search[list[Tried]]:
        """Search for the best edit, and list those that got a full pass."""
        search, effort = self._search, self._effort
        yield from self._estimate_the_likeliest(estimates_a_try)
        yield from self._check_the_best(_LAST_CHECKS)
        if effort.is_final:
            yield from self._sweep(
                int(min(sweep, _TRIES_PER_QUERY * estimates_a_try * effort.most))
            )
            yield from self._check_the_best(_LAST_CHECKS + effort.tries // _TRIES_A_FINAL_CHECK)
        if effort.is_final or search.is_deep or self._error() > _CONTRADICTED:
            yield from self._probe_sites(effort.tries // _TRIES_PER_PROBED_SITE)
        edits, margins = search.edits, search.scores[Stage.FULL]
        return [
            Tried(edits.sites[edits.site_of[row]][0], edits.edit(row), float(margins[row]))
            for row in search.scored(Stage.FULL)
        ]

    def _estimate_the_likeliest(self, estimates_a_try: int) -> Search[None]:
        """Estimate the shortlisted edits a step at a time, and check any that looks like a flip."""
        search, effort, margin = self._search, self._effort, self._margin
        estimating = replace(effort, most=_TRIES_PER_QUERY * effort.most)
        # Against a proxy a flip does not end the round, so no check is worth making early.
        early, count = effort.most - 1 if effort.stop_on_flip else 0, 0
        while not count or not estimating.is_enough(
            count / estimates_a_try, min(margin, search.lowest_margin), margin
        ):
            step = min(_MAX_ESTIMATES, _MIN_ESTIMATES + count // 2)
            if not (rows := (yield from self._likeliest(step, count))):
                return
            count += len((yield from search.score(Stage.ESTIMATE, rows)))
            yield from self._check(search.best(self._estimates(), 1), _LIKELY * margin, early)
            if self._has_flipped:
                return
            best = search.best(self._estimates(), _MIN_REFINED + count // _ESTIMATES_PER_REFINED)
            yield from self._refine(best)
            best = search.best(self._estimates(), 1 + count // _ESTIMATES_PER_CHECK)
            yield from self._check(best, _PROMISING * margin, early)

    def _likeliest(self, count: int, estimated: int) -> Search[list[int]]:
        """Choose among the edits with no estimate yet, and open more sites if none is left."""
        search, wanted = self._search, FIRST_SITES + estimated // _ESTIMATES_PER_SITE
        while True:
            yield from open_sites(search, self._sites, wanted)
            falls = self._site_falls()[search.edits.site_of]
            waiting = search.waiting(Stage.PRIOR, Stage.ESTIMATE) - falls
            if (rows := search.best(waiting, count)) or len(search.edits.sites) < wanted:
                return rows
            wanted += FIRST_SITES

    def _site_falls(self) -> Floats:
        """Give each site's largest fall of the margin so far, as a share of the largest."""
        search = self._search
        falls = np.zeros(len(search.edits.sites))
        rows = search.scored(Stage.ESTIMATE)
        full = search.scores[Stage.FULL, rows]
        known = np.where(np.isfinite(full), full, self._estimates()[rows])
        np.maximum.at(falls, search.edits.site_of[rows], self._margin - known)
        return np.sqrt(falls / falls.max()) if falls.any() else falls

    def _sweep(self, count: int) -> Search[None]:
        """Look beyond the shortlists, with a rough estimate of the most harmful sites' edits.

        A piece can do the opposite in a sentence of what it does alone, as a negator does.
        """
        search = self._search
        if self._is_over or not count:
            return
        rows = np.argsort(-self._site_falls()[search.edits.site_of], kind="stable")[:count]
        yield from search.estimate_cheaply(rows)
        rough = search.waiting(Stage.ROUGH, Stage.ESTIMATE)
        yield from search.score(Stage.ESTIMATE, search.best(rough, count // _SWEPT_AN_ESTIMATE))
        yield from self._refine(search.best(self._estimates(), count // _SWEPT_A_REFINED))

    def _probe_sites(self, count: int) -> Search[None]:
        """Let full passes rank the heaviest words, as the estimates may be wrong about some.

        Each step refines a few more edits of each word, drawn at random or estimated best, and
        checks the best half. The best words go on to the next step, which is twice as large.
        """
        search, site_of = self._search, self._search.edits.site_of
        sites = [at for at, (site, _) in enumerate(search.edits.sites) if not site.is_gap][:count]
        size, one_in = _FIRST_PROBES, 2 if self._effort.is_final else 3  # of the words goes on
        while sites and not self._is_over:
            is_live = np.isin(site_of, sites)
            drawn = [row for at in sites for row in search.draw(at, Stage.FINER, size, self._rng)]
            unrefined = search.waiting(Stage.ESTIMATE, Stage.FINER, is_live)
            yield from search.score(Stage.FINER, search.best(unrefined, 0, size // 2) + drawn)
            unchecked = search.waiting(Stage.FINER, Stage.FULL, is_live)
            yield from self._check(search.best(unchecked, 0, size // 2), inf, self._effort.most)
            lowest = np.full(len(search.edits.sites), inf)
            np.fmin.at(lowest, site_of, search.scores[Stage.FULL])
            sites = lowest_first(sites, lowest.__getitem__)[: len(sites) // one_in]
            size *= 2

    def _error(self) -> float:
        """Give the estimates' mean error on the checked edits, as a share of their mean fall."""
        rows = self._search.scored(Stage.FULL)
        full, estimates = self._search.scores[Stage.FULL, rows], self._estimates()[rows]
        moved = np.maximum(abs(self._margin - full), abs(self._margin - estimates)).sum()
        return float(abs(full - estimates).sum() / moved) if moved else 1.0

    def _estimates(self) -> Floats:
        """Give the finest estimate that each edit has, or NaN."""
        rough, finer = self._search.scores[[Stage.ESTIMATE, Stage.FINER]]
        return np.where(np.isnan(finer), rough, finer)

    def _refine(self, rows: list[int]) -> Search[None]:
        margins = self._search.scores[Stage.FULL]
        yield from self._search.score(Stage.FINER, [row for row in rows if np.isnan(margins[row])])

    def _check_the_best(self, count: int) -> Search[None]:
        return self._check(self._search.best(self._estimates(), count), inf, self._effort.most)

    def _check(self, rows: list[int], below: float, most: float) -> Search[None]:
        """Give a full pass to each that is estimated `below`, up to the round's `most`."""
        search = self._search
        for row in rows:
            if not self._has_flipped and self._estimates()[row] < below and self._checks < most:
                yield from search.score(Stage.FULL, [row])

    @property
    def _checks(self) -> int:
        return int(np.count_nonzero(~np.isnan(self._search.scores[Stage.FULL])))

    @property
    def _is_over(self) -> bool:
        return self._has_flipped or self._checks >= self._effort.most

    @property
    def _has_flipped(self) -> bool:
        return self._effort.stop_on_flip and self._search.lowest_margin < 0
