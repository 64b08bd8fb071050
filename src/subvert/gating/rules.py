"""The gate's statistics, on plain arrays. docs/gate.md states the rules in words."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom, norm

from subvert.reporting.change import Change, GroupedRate, rate_of

MIN_ROWS = 10  # on fewer, the intervals hold the truth less often than they claim
# Both levels are shared among the classes, so that many classes raise no more alarms than two.
_REGRESSION_LEVEL, _SUSPICION_LEVEL = 0.025, 0.15
_MORE_ALARMS = 0.25  # the share by which a filter's false alarms may rise
# A verified sample of one of these sizes can pass early. The levels of all looks add up to 2.5%.
EARLY_LOOKS = (32, 64, 128, 256, 1024)
_EARLY_LEVEL, _LAST_LEVEL = 0.001, 0.02
_EARLY_Z = float(norm.isf(_EARLY_LEVEL))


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
        return Results._make(array[chosen] for array in self)


def against_baseline(
    old: Results, new: Results, tolerance: float, places: NDArray[np.int64] | None = None
) -> Decision:
    """Judge a figure against the baseline's, on the same targets.

    A pass must stand if every doubt is settled against the candidate, and a regression if every
    doubt is settled for it. A candidate with no proven target has shown nothing, so cannot pass.
    `places` gives each target's position in a random order. With it, a clear result on the first
    few targets is enough for a pass.
    """
    untried = old.possible & ~old.counted & new.possible & ~new.counted
    # A few texts on which neither model could be tried do not favour either.
    old_at_best = old.possible & ~untried if untried.mean() <= tolerance else old.possible
    worst = Change.between(old_at_best, new.proven, new.rows)
    best = Change.between(old.counted, new.possible, new.rows)
    decision = judge_change(worst, best, tolerance, has_evidence=bool(new.proven.any()))
    if decision is not Decision.INCONCLUSIVE or best.low < -tolerance:
        return decision
    for first in _early_samples(places):
        early = Change.between(old_at_best[first], new.proven[first], new.rows[first])
        is_close = early.centre - _EARLY_Z * early.standard_error >= -tolerance
        if is_close and _has_evidence(new.where(first)):
            return Decision.PASS
    return decision


def judge_change(worst: Change, best: Change, tolerance: float, has_evidence: bool) -> Decision:
    passes = has_evidence and worst.rows >= MIN_ROWS and worst.low >= -tolerance
    return decide(passes, best.high < 0 and best.value < -tolerance)


def against_floor(new: Results, floor: float) -> Decision:
    """Judge a figure against a floor, with doubts settled as in `against_baseline`."""
    low = rate_of(new.proven, new.rows).interval[0]
    high = rate_of(new.possible, new.rows).interval[1]
    return decide(_has_evidence(new) and (low or 0) >= floor, high is not None and high < floor)


def verified_against_floor(
    new: Results, floor: float, places: NDArray[np.int64] | None = None, trusted: float = 1.0
) -> Decision:
    """Judge a figure that verification proves bit by bit, and that is looked at more than once.

    Exact binomial tests, of the early samples and of all targets, keep false passes under 2.5%.
    Only the `trusted` share of the proven targets counts towards a pass.
    """
    at_best = against_floor(new._replace(proven=new.possible), floor)
    if at_best is not Decision.PASS:
        return at_best
    looks = [(new.where(first), _EARLY_LEVEL) for first in _early_samples(places)]
    for sample, level in [*looks, (new, _LAST_LEVEL)]:
        right, size = _as_independent(sample.proven, sample.rows)
        if _has_evidence(sample) and binom.sf(right - 1, size, min(1, floor / trusted)) <= level:
            return Decision.PASS
    return Decision.INCONCLUSIVE


def classes_against_baseline(changes: Sequence[Change], tolerance: float) -> list[Decision]:
    """Look for harm to each class. A class need not prove itself, so a rare one can pass."""
    tested = sum(bool(change.better_rows or change.worse_rows) for change in changes)
    return [
        _harm_decision(change.p_worse * tested) if change.value < -tolerance else Decision.PASS
        for change in changes
    ]


def judge_false_alarms(
    old: Results, new: Results, tolerance: float, asked: float | None
) -> Decision:
    """Judge a filter on the harmless rows, where a target counts if it is not flagged.

    A few points more can be several times the false alarms, so a rise by a quarter is tested as
    harm to a class, whatever the tolerance. If both thresholds were chosen for the rate that was
    `asked`, a candidate that is not surely above that rate has done no such harm.
    """
    decision = against_baseline(old, new, tolerance)
    if asked is not None and (rate_of(~new.possible, new.rows).low or 0) <= asked:
        return decision
    change = Change.between(old.counted, new.possible, new.rows)
    (harm,) = classes_against_baseline([change], _MORE_ALARMS * float((~old.counted).mean()))
    return decide(decision is harm is Decision.PASS, Decision.REGRESSION in (decision, harm))


def classes_against_floor(results: Sequence[Results], floor: float, limit: float) -> list[Decision]:
    """Look for classes whose rate is under the limit, and surely under the floor."""
    decisions = []
    for of_class in results:
        chance = binom.cdf(*_as_independent(of_class.possible, of_class.rows), floor)
        is_low = of_class.possible.mean() < limit
        decisions.append(_harm_decision(float(chance) * len(results)) if is_low else Decision.PASS)
    return decisions


def is_lost(old_right: int, new_right: int) -> bool:
    """Say whether a class lost all its right answers, or half of them and more than one."""
    return new_right == 0 < old_right or (2 * new_right <= old_right and old_right - new_right > 1)


def decide(passes: bool, fails: bool) -> Decision:
    if fails:
        return Decision.REGRESSION
    return Decision.PASS if passes else Decision.INCONCLUSIVE


def _has_evidence(results: Results) -> bool:
    return bool(results.proven.any()) and len(np.unique(results.rows)) >= MIN_ROWS


def _early_samples(places: NDArray[np.int64] | None) -> list[NDArray[np.bool_]]:
    return [] if places is None else [places < size for size in EARLY_LOOKS if size < len(places)]


def _as_independent(right: NDArray[np.bool_], rows: NDArray[np.int64]) -> tuple[int, int]:
    """Scale a count and its total down to as many independent targets as they are worth."""
    rate = rate_of(right, rows)
    size = round(rate.size if isinstance(rate, GroupedRate) else rate.total)
    return round((rate.value or 0) * size), size


def _harm_decision(corrected_p_value: float) -> Decision:
    return decide(corrected_p_value > _SUSPICION_LEVEL, corrected_p_value <= _REGRESSION_LEVEL)
