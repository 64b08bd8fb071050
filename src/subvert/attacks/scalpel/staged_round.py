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
from subvert.scheduling.scheduler import Search

_FEWEST_ESTIMATES, _MOST_ESTIMATES = 8, 32  # in one step
_ESTIMATES_A_SITE = 2  # one more site opens for every so many estimates
_ESTIMATES_A_CHECK = 48
_FEWEST_REFINED, _ESTIMATES_A_REFINED = 2, 10
_PROMISING, _LIKELY = 0.75, 0.5  # shares of the margin that an estimate leaves
_LAST_CHECKS = 2
_TRIES_A_QUERY = 8  # under a budget: estimates are no queries, but few could be checked
_FINAL_CHECKS = 8  # times as many, in the round that decides whether a target survives
_CROWDING = 0.5
_EVIDENCE = 1.0
_DISTRUST = 9e9
_PROBED, _EXPLOITED = 12, 8
_ROUGH_SITES = 0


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
    ) -> None:
        """`sites` gives each site's candidates, heaviest first. It is read only as needed."""
        self._search, self._sites, self._effort, self._margin = search, sites, effort, margin

    def run(self, estimates_a_try: int) -> Search[list[Tried]]:
        search, effort = self._search, self._effort
        yield from self._estimate_the_likeliest(estimates_a_try)
        last = _LAST_CHECKS * (_FINAL_CHECKS if effort.is_final else 1)
        yield from self._check(search.best(self._estimates(), last), inf, effort.most)
        if _ROUGH_SITES and not self._has_flipped:
            yield from self._search_whole_sites()
        if not self._has_flipped and self._error() > _DISTRUST:
            yield from self._ask_site_by_site()
        edits, margins = search.edits, search.scores[Stage.FULL]
        return [
            Tried(edits.sites[edits.site_of[row]][0], edits.edit(row), float(margins[row]))
            for row in search.scored(Stage.FULL)
        ]

    def _estimate_the_likeliest(self, estimates_a_try: int) -> Search[None]:
        """Estimate the shortlisted edits a step at a time, and check any that looks like a flip."""
        search, effort, margin = self._search, self._effort, self._margin
        estimating = replace(effort, most=_TRIES_A_QUERY * effort.most)
        # Against a proxy a flip does not end the round, so no check is worth making early.
        early, count = effort.most - 1 if effort.stop_on_flip else 0, 0
        while not count or not estimating.is_enough(
            count / estimates_a_try, min(margin, search.lowest_margin), margin
        ):
            step = min(_MOST_ESTIMATES, _FEWEST_ESTIMATES + count // 2)
            if not (rows := (yield from self._likeliest(step, count))):
                return
            count += len((yield from search.score(Stage.ESTIMATE, rows)))
            yield from self._check(search.best(self._estimates(), 1), _LIKELY * margin, early)
            if self._has_flipped:
                return
            best = search.best(self._estimates(), _FEWEST_REFINED + count // _ESTIMATES_A_REFINED)
            yield from self._refine(best)
            best = search.best(self._estimates(), 1 + count // _ESTIMATES_A_CHECK)
            yield from self._check(best, _PROMISING * margin, early)

    def _likeliest(self, count: int, estimated: int) -> Search[list[int]]:
        """Choose among the edits with no estimate yet, and open more sites if none is left."""
        search, wanted = self._search, FIRST_SITES + estimated // _ESTIMATES_A_SITE
        while True:
            yield from open_sites(search, self._sites, wanted)
            prior = (
                search.scores[Stage.PRIOR] - _EVIDENCE * self._site_falls()[search.edits.site_of]
            )
            waiting = np.where(np.isnan(search.scores[Stage.ESTIMATE]), prior, np.nan)
            if (rows := search.best(waiting, count)) or len(search.edits.sites) < wanted:
                return rows
            wanted += FIRST_SITES

    def _site_falls(self) -> Floats:
        """(sites,): each one's largest fall of the margin so far, as a share of the largest."""
        search = self._search
        falls = np.zeros(len(search.edits.sites))
        rows = search.scored(Stage.ESTIMATE)
        full = search.scores[Stage.FULL, rows]
        known = np.where(np.isfinite(full), full, self._estimates()[rows])
        np.maximum.at(falls, search.edits.site_of[rows], self._margin - known)
        return np.sqrt(falls / falls.max()) if falls.any() else falls

    def _search_whole_sites(self) -> Search[None]:
        search = self._search
        sites = np.argsort(-self._site_falls(), kind="stable")[:_ROUGH_SITES]
        yield from search.score(Stage.ROUGH, np.flatnonzero(np.isin(search.edits.site_of, sites)))
        yield from search.promote(Stage.ROUGH, Stage.ESTIMATE, 64, 16)
        yield from self._refine(search.best(self._estimates(), 32))
        yield from self._check(search.best(self._estimates(), 16), inf, self._effort.most)

    def _ask_site_by_site(self) -> Search[None]:
        """Let full passes rank the sites, and the estimates only the edits within one."""
        search, most = self._search, self._effort.most
        yield from self._check(search.best(self._estimates(), 0, 1)[:_PROBED], inf, most)
        for _ in range(_EXPLOITED):
            errors = search.scores[Stage.FULL] - self._estimates()
            rows = np.flatnonzero(np.isfinite(errors))
            shifts = np.full(len(search.edits.sites), np.nan)
            np.fmin.at(shifts, search.edits.site_of[rows], errors[rows])
            corrected = self._estimates() + shifts[search.edits.site_of]
            waiting = np.where(np.isnan(search.scores[Stage.FULL]), corrected, np.nan)
            yield from self._check(search.best(waiting, 1), inf, most)

    def _error(self) -> float:
        """Give the estimates' mean error on the checked edits, as a share of their mean fall."""
        rows = self._search.scored(Stage.FULL)
        full, estimates = self._search.scores[Stage.FULL, rows], self._estimates()[rows]
        moved = np.maximum(abs(self._margin - full), abs(self._margin - estimates)).sum()
        return float(abs(full - estimates).sum() / moved) if moved else 1.0

    def _estimates(self) -> Floats:
        """(rows,): the finest estimate that each edit has, or NaN."""
        rough, finer = self._search.scores[[Stage.ESTIMATE, Stage.FINER]]
        return np.where(np.isnan(finer), rough, finer)

    def _refine(self, rows: list[int]) -> Search[None]:
        margins = self._search.scores[Stage.FULL]
        yield from self._search.score(Stage.FINER, [row for row in rows if np.isnan(margins[row])])

    def _check(self, rows: list[int], below: float, most: float) -> Search[None]:
        """Give a full pass to each that is estimated `below`, up to the round's `most`."""
        search = self._search
        for row in rows:
            asked = np.count_nonzero(~np.isnan(search.scores[Stage.FULL]))
            if not self._has_flipped and self._estimates()[row] < below and asked < most:
                yield from search.score(Stage.FULL, [row])

    @property
    def _has_flipped(self) -> bool:
        return self._effort.stop_on_flip and self._search.lowest_margin < 0
