"""The schedule that screens a text: estimate every edit, and give the doubtful ones a full pass."""

from itertools import count
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from subvert.attacks.characters.staged_search import Stage, StagedSearch
from subvert.models.fast_loop.splices import Integers
from subvert.scheduling.scheduler import Search

# What the first wave keeps for each stage: so many in all, and so many of each site.
_KEPT = {Stage.ESTIMATE: (200, 4), Stage.FINER: (32, 1), Stage.FULL: (12, 0)}
_EDITS_PER_DRAW = 200  # the first random sample takes one of a site's edits for every so many
_SAFE_GAPS = 2  # see `_may_hide_a_flip` and `_refine_misjudged_sites`
_CHECKS_OF_A_REFINED_SITE = 2
_MAX_SURPRISES = 0.1  # of the sample. Estimates that know nothing would leave a quarter
_LEAST_CORRELATION, _MIN_TO_CORRELATE = 0.5, 20


def screen(search: StagedSearch, rng: np.random.Generator) -> Search[bool]:
    """Stop at a flip, or when no site is in doubt. Return False if the estimates are useless.

    Each wave takes twice as many edits to each stage as the one before. From the second on, it
    also draws edits at random, since estimates can be wrong about a whole word.
    """
    site_of, margins = search.edits.site_of, search.scores[Stage.FULL]
    first = yield from search.estimate_cheaply(np.arange(len(site_of)))
    in_doubt = np.ones(len(site_of), bool)
    for wave in count():
        before, by = np.isnan(margins), first
        for stage, (in_all, each_site) in _KEPT.items():
            each_site = each_site << wave or wave
            scores = np.where(in_doubt, search.scores[by], np.nan)
            yield from search.score(stage, search.best(scores, in_all << wave, each_site))
            by = stage
        if wave and search.lowest_margin >= 0:
            chosen = search.scored(Stage.FULL)
            drawn = yield from search.score(Stage.FULL, _sample(search, in_doubt, wave, rng))
            if wave == 1:
                if not (yield from _beats_chance(search, chosen, drawn)):
                    return search.lowest_margin < 0
                if search.is_deep:
                    yield from _refine_whole_pieces(search)
                yield from _refine_misjudged_sites(search, first, drawn)
            for site in np.unique(site_of[in_doubt]):
                own = site_of == site
                in_doubt[own] = _may_hide_a_flip(margins[own], before[own])
        if search.lowest_margin < 0 or not in_doubt.any():
            break
    yield from _follow_up_foreseen_flips(search)
    return True


def _sample(
    search: StagedSearch, in_doubt: NDArray[np.bool_], wave: int, rng: np.random.Generator
) -> list[int]:
    """Draw edits that have had no full pass from each site in doubt, by the site's size."""
    drawn = []
    for site, size in zip(
        *np.unique(search.edits.site_of[in_doubt], return_counts=True), strict=True
    ):
        drawn += search.draw(site, Stage.FULL, ceil(size / _EDITS_PER_DRAW) << (wave - 1), rng)
    return drawn


def _beats_chance(search: StagedSearch, chosen: Integers, drawn: Integers) -> Search[bool]:
    """Test the estimates on this text, against the full passes of the edits drawn at random."""
    margins = search.scores[Stage.FULL]
    if not (len(chosen) and len(drawn)):
        return bool(len(chosen))
    if np.mean(margins[drawn] <= np.quantile(margins[chosen], 0.25)) <= _MAX_SURPRISES:
        return True
    # Where all the edits of one word do harm alike, many random ones match the chosen. Sound
    # estimates then still put the sample in the right order.
    yield from search.score(Stage.ESTIMATE, drawn)
    both = search.scores[[Stage.ESTIMATE, Stage.FULL]][:, drawn]
    varies = len(drawn) >= _MIN_TO_CORRELATE and (both != both[:, :1]).any(1).all()
    return bool(varies and spearmanr(*both).statistic >= _LEAST_CORRELATION)


def _refine_whole_pieces(search: StagedSearch) -> Search[None]:
    """Give a finer estimate to each edit that adds no piece, as when `one` becomes `none`.

    Such an edit may spell a word that changes how its neighbours are read.
    """
    splices = search.edits.splices
    adds_none = splices.counts <= splices.ends - splices.starts
    yield from search.score(Stage.FINER, np.flatnonzero(adds_none))
    unchecked = search.waiting(Stage.FINER, Stage.FULL, adds_none)
    yield from search.score(Stage.FULL, search.best(unchecked, 0, _CHECKS_OF_A_REFINED_SITE))


def _refine_misjudged_sites(search: StagedSearch, first: Stage, drawn: Integers) -> Search[None]:
    """Give each new piece a finer estimate, wherever the `first` scores are far off.

    They are off where a word acts through its neighbours. Its edits then do much the same harm,
    but for the few that bring in a piece with a meaning, which neither the first scores nor a
    sample will find. A site's lowest margin must lie some of its mean errors above zero.
    """
    site_of, margins = search.edits.site_of, search.scores[Stage.FULL]
    drawn = drawn[np.isfinite(margins[drawn])]
    errors = abs(search.scores[first, drawn] - margins[drawn])
    for site in np.unique(site_of[drawn]):
        own, error = site_of == site, errors[site_of[drawn] == site].mean()
        if search.lowest_margin >= 0 and np.nanmin(margins[own]) <= _SAFE_GAPS * error:
            scores = np.where(own, search.scores[first], np.nan)
            yield from search.score(Stage.FINER, search.best_for_each_piece(scores))
            unchecked = search.waiting(Stage.FINER, Stage.FULL, own)
            yield from search.score(Stage.FULL, search.best(unchecked, _CHECKS_OF_A_REFINED_SITE))


def _follow_up_foreseen_flips(search: StagedSearch) -> Search[None]:
    """Leave no edit that an estimate calls a flip, until a finer estimate or a pass denies it.

    The waves go by rank, and a hardened model's false alarms can outrank a true flip.
    """
    follow_ups = {Stage.FINER: [Stage.ROUGH, Stage.ESTIMATE], Stage.FULL: [Stage.FINER]}
    for stage, earlier in follow_ups.items():
        if search.lowest_margin >= 0:
            is_open = np.any([search.waiting(by, Stage.FULL) < 0 for by in earlier], axis=0)
            rows = np.flatnonzero(is_open).tolist()
            yield from search.score(stage, search.allowed(rows, len(rows)))


def _may_hide_a_flip(margins: NDArray[np.floating], is_new: NDArray[np.bool_]) -> bool:
    """Judge a site by the full passes of the latest wave. Both arrays have a row for each edit.

    The gap from the site's median margin down to the wave's lowest shows how far one edit can
    stray. That lowest must lie some such gaps above zero.
    """
    asked = ~np.isnan(margins)
    if not len(latest := margins[asked & is_new]):  # no allowed edit is left
        return False
    if not np.isfinite(latest).all():  # a flip that a constraint refused
        return True
    lowest = latest.min()
    return bool(lowest <= _SAFE_GAPS * (np.median(margins[asked]) - lowest))
