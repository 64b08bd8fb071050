"""The gate's statistics, on plain arrays. docs/commands.md states the rules in words."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from subvert.reporting.change import Change, GroupedRate, rate_of

FEWEST_ROWS = 10  # on fewer, the intervals hold the truth less often than they claim
# Both levels are shared among the classes, so that many classes raise no more alarms than two.
_REGRESSION_LEVEL, _SUSPICION_LEVEL = 0.025, 0.15


class Decision(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"


class Results(NamedTuple):
    """Whether each target counts towards one model's figure. Each array is (targets,)."""

    rows: NDArray[np.int64]
    counted: NDArray[np.bool_]  # as the audit reports it
    proven: NDArray[np.bool_]  # it counts, and that is not in doubt
    possible: NDArray[np.bool_]  # it counts, or it might if more were known

    @property
    def unsettled(self) -> NDArray[np.bool_]:
        return self.possible & ~self.proven

    def where(self, chosen: NDArray[np.bool_]) -> "Results":
        return Results(*(array[chosen] for array in self))


def against_baseline(old: Results, new: Results, tolerance: float) -> Decision:
    """Judge a figure against the baseline's, on the same targets.

    A pass must stand if every doubt is settled against the candidate, and a regression if every
    doubt is settled for it. A candidate with no proven target has shown nothing, so cannot pass.
    """
    in_both = old.unsettled & new.unsettled
    # A few texts on which neither model could be tried do not favour either.
    old_at_best = old.possible & ~in_both if in_both.mean() <= tolerance else old.possible
    worst = Change.between(old_at_best, new.proven, new.rows)
    best = Change.between(old.counted, new.possible, new.rows)
    return of_change(worst, best, tolerance, has_evidence=bool(new.proven.any()))


def of_change(worst: Change, best: Change, tolerance: float, has_evidence: bool) -> Decision:
    passes = has_evidence and worst.rows >= FEWEST_ROWS and worst.low >= -tolerance
    return decide(passes, best.high < 0 and best.value < -tolerance)


def against_floor(new: Results, floor: float) -> Decision:
    """Judge a figure against a floor, with doubts settled as in `against_baseline`."""
    low, high = (
        rate_of(new.proven, new.rows).interval[0],
        rate_of(new.possible, new.rows).interval[1],
    )
    has_evidence = bool(new.proven.any()) and len(np.unique(new.rows)) >= FEWEST_ROWS
    return decide(has_evidence and (low or 0) >= floor, high is not None and high < floor)


def classes_against_baseline(changes: Sequence[Change], tolerance: float) -> list[Decision]:
    """Look for harm to each class. A class need not prove itself, so a rare one can pass."""
    tested = sum(bool(change.better_rows or change.worse_rows) for change in changes)
    return [
        _of_harm(change.p_worse * tested) if change.value < -tolerance else Decision.PASS
        for change in changes
    ]


def classes_against_floor(results: Sequence[Results], floor: float, limit: float) -> list[Decision]:
    """Look for classes whose rate is under the limit, and surely under the floor."""
    decisions = []
    for own in results:
        rate = rate_of(own.possible, own.rows)
        size = round(rate.size if isinstance(rate, GroupedRate) else rate.total)
        chance = binom.cdf(round((rate.value or 0) * size), size, floor)
        is_low = (rate.value or 0) < limit
        decisions.append(_of_harm(float(chance) * len(results)) if is_low else Decision.PASS)
    return decisions


def is_lost(old_right: int, new_right: int) -> bool:
    """Say whether a class lost all its right answers, or half of them and more than one."""
    return new_right == 0 < old_right or (2 * new_right <= old_right and old_right - new_right > 1)


def decide(passes: bool, fails: bool) -> Decision:
    if fails:
        return Decision.REGRESSION
    return Decision.PASS if passes else Decision.INCONCLUSIVE


def _of_harm(corrected_p_value: float) -> Decision:
    return decide(corrected_p_value > _SUSPICION_LEVEL, corrected_p_value <= _REGRESSION_LEVEL)
