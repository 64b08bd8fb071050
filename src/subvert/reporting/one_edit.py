"""The true accuracy under one edit, as far as the verified survivors show it."""

import math
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

import pandas as pd

from subvert.records import HAND_PICKED, IN_THE_SAMPLE, Status, Verified
from subvert.reporting import rates
from subvert.reporting.rates import Rate

# The share of screened survivors that are supposed to hide a flip, when a figure's low end is set.
# docs/attacks.md compares it with the misses that were measured.
SCREEN_MISSES = 0.1


class Basis(StrEnum):
    EXACT = "exact"  # the victim answered every edit of every survivor
    SCREENED = "screened"  # every survivor was screened at least
    SAMPLED = "sampled"  # a random sample of the survivors was verified
    UPPER_BOUND = "upper_bound"  # the truth may be any amount lower


@dataclass(frozen=True)
class OneEditAccuracy:
    value: float | None
    low: float | None
    high: float | None
    basis: Basis
    survivors: int  # how many targets the searches left unbroken
    checked: int  # how many of them were chosen for verification
    broken: int  # how many of the chosen ones it broke
    rules: str | None  # the edits that were tried, in words

    @classmethod
    def of(cls, outcomes: pd.DataFrame, rules: str | None = None) -> "OneEditAccuracy":
        """Compute it from each target's outcome. `rules` is given if each search made one edit."""
        figure = cls._of_survivors(outcomes, rules)
        if figure.low is None or figure.high is None:
            return figure
        # Errors and skips never count as right, but the truth may be higher by as many.
        unknown = rates.count_status(outcomes, Status.ERROR) + len(rates.untried(outcomes))
        high = min(1.0, figure.high + unknown / rates.labelled_count(outcomes))
        return replace(figure, low=figure.low * trusted_share(outcomes["verified"]), high=high)

    @classmethod
    def _of_survivors(cls, outcomes: pd.DataFrame, rules: str | None) -> "OneEditAccuracy":
        status, verified = outcomes["status"], outcomes["verified"]
        stands = status == Status.FAILED.value
        if rules is None:  # a success with more edits says nothing about one
            stands |= outcomes["edit_distance"] > 1
        drawn = verified.notna() | in_the_sample(outcomes)
        left = Rate(int((stands | drawn).sum()), rates.labelled_count(outcomes))
        held = Rate(int(verified.notna().sum()), int(drawn.sum()))
        broken = int((drawn & ~stands).sum())
        counts: tuple[int, int, int, str | None] = left.count, held.total, broken, rules
        if not left.total:
            return cls(None, None, None, Basis.UPPER_BOUND, *counts)
        if held.count == stands.sum():
            whole = Rate(held.count, left.total)
            basis = Basis.SCREENED if (verified == Verified.SCREENED).any() else Basis.EXACT
            return cls(whole.value, whole.interval[0], whole.interval[1], basis, *counts)
        # Under a cap, the exhaustive check finishes only the short texts, which are not typical.
        is_random = in_the_sample(outcomes) & ~_has_diagnostic(outcomes, HAND_PICKED)
        is_sample = bool(held.total) and is_random[drawn].all()
        if is_sample and held.count + broken == held.total:
            value, low, high = product(left, held)
            return cls(value, low, high, Basis.SAMPLED, *counts)
        at_most = Rate(int(stands.sum()), left.total)
        low = product(left, held)[1] if is_sample else 0.0
        return cls(at_most.value, low, at_most.interval[1], Basis.UPPER_BOUND, *counts)

    @property
    def is_verified(self) -> bool:
        """Say whether the searches made one edit, and all their survivors were verified."""
        return self.rules is not None and self.basis in (Basis.EXACT, Basis.SCREENED)

    def plain(self) -> dict[str, Any]:
        return asdict(self) | {"basis": str(self.basis)}

    def __str__(self) -> str:
        if self.value is None or self.low is None or self.high is None:
            return "n/a"
        if self.basis == Basis.UPPER_BOUND:
            return f"at most {self.value:.1%}"
        return f"{self.value:.1%} [{100 * self.low:.1f}, {100 * self.high:.1f}], {self.basis}"


def trusted_share(verified: pd.Series) -> float:
    """Give the least share of the verified survivors that are taken to withstand every edit."""
    return 1 - SCREEN_MISSES * (verified == Verified.SCREENED).sum() / max(1, verified.count())


def in_the_sample(outcomes: pd.DataFrame) -> pd.Series:
    """Mark the targets that were drawn for verification, whatever became of them."""
    return _has_diagnostic(outcomes, IN_THE_SAMPLE)


def _has_diagnostic(outcomes: pd.DataFrame, name: str) -> pd.Series:
    marks = [name in dict(pairs) for pairs in outcomes["diagnostics"]]
    return pd.Series(marks, outcomes.index, bool)


def product(first: Rate, second: Rate) -> tuple[float, float, float]:
    """Multiply two independent rates, and give the product with its 95% interval.

    The distances to their own limits are added in squares, on a log scale. That is the method of
    variance estimates recovery (Zou and Donner 2008).
    """
    values = [rate.value or 0.0 for rate in (first, second)]
    lows, highs = ([rate.interval[side] or 0.0 for rate in (first, second)] for side in (0, 1))
    if not (value := math.prod(values)):
        return 0.0, 0.0, math.prod(highs)

    def log_distance(limits: list[float]) -> float:
        return math.hypot(*(math.log(a / b) for a, b in zip(limits, values, strict=True)))

    low, high = value * math.exp(-log_distance(lows)), value * math.exp(log_distance(highs))
    return value, low, min(1.0, high)
