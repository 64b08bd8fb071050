"""The schedule that screens a text: estimate every edit, and give the doubtful ones a full pass."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.characters.staged_search import Stage, StagedSearch
from subvert.scheduling.scheduler import Search

_FEW_EDITS = 1500  # so few share too few pieces for a rough estimate to save work
# What the first wave keeps for each stage: so many in all, and so many of each site.
_ESTIMATED, _REFINED, _CHECKED = (300, 6), (48, 1), (16, 0)
_SAFE_GAPS = 2  # see `_is_far_from_a_flip`
_SAMPLE, _MOST_SURPRISES = 32, 1


def screen(search: StagedSearch, rng: np.random.Generator) -> Search[bool]:
    """Stop at a flip, or when none is likely. Return False if the estimates cannot be trusted.

    Each wave keeps twice as many edits at each stage as the wave before.
    """
    every_edit = np.arange(len(search.edits))
    first = Stage.ROUGH if len(every_edit) > _FEW_EDITS else Stage.ESTIMATE
    yield from search.score(first, every_edit)
    for wave in count():
        estimated, refined, checked = (
            (in_all << wave, each_site << wave)
            for in_all, each_site in (_ESTIMATED, _REFINED, _CHECKED)
        )
        yield from search.promote(first, Stage.ESTIMATE, *estimated)
        yield from search.promote(Stage.ESTIMATE, Stage.FINER, *refined)
        new = yield from search.promote(Stage.FINER, Stage.FULL, checked[0], min(wave, 1))
        if search.lowest_margin < 0 or checked[0] >= len(every_edit):
            break
        if wave == 1 and not (yield from _beats_chance(search, rng)):
            return False
        if wave and _is_far_from_a_flip(search.scores[Stage.FULL, new]):
            break
    return True


def _beats_chance(search: StagedSearch, rng: np.random.Generator) -> Search[bool]:
    """Test the estimates on this text: the edits that they chose must beat a random sample."""
    margins = search.scores[Stage.FULL]
    if not len(chosen := margins[search.scored(Stage.FULL)]):
        return False
    others = rng.permutation(np.flatnonzero(np.isnan(margins))).tolist()
    sample = yield from search.score(Stage.FULL, search.allowed(others, _SAMPLE))
    return bool((margins[sample] <= np.quantile(chosen, 0.25)).sum() <= _MOST_SURPRISES)


def _is_far_from_a_flip(margins: NDArray[np.floating]) -> bool:
    """Judge the edits that are left by the latest wave, which ranked above them all.

    The gap between the wave's median and its lowest margin shows how far one edit can stray from
    others of its rank. The lowest must lie some such gaps above zero.
    """
    if not len(margins) or not np.isfinite(margins).all():  # a constraint refused a flip
        return False
    return bool(margins.min() > _SAFE_GAPS * (np.median(margins) - margins.min()))
