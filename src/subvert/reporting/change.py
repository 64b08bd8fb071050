"""The change in a rate between two sets of answers on the same rows, with a 95% interval.

The row is the unit of every interval here. The entities of one sentence, and the noisy versions
of one text, tend to fail together, so they are not independent evidence.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binom, norm

from subvert.reporting.rates import Rate

_Z = float(norm.ppf(0.975))


@dataclass(frozen=True)
class Change:
    """The new rate minus the old one."""

    value: float
    centre: float  # of the interval, a little nearer to zero than the value
    standard_error: float
    gained: int  # targets that only the new answers get right
    lost: int  # targets that only the old answers get right
    total: int
    rows: int
    better_rows: int  # rows with fewer mistakes than before
    worse_rows: int

    @classmethod
    def between(cls, old: ArrayLike, new: ArrayLike, rows: ArrayLike | None = None) -> "Change":
        """Compare two answers to each of at least one target.

        `old` and `new` say whether each is right, and `rows` which row the target is in. With
        one target per row, the interval is Bonett and Price's adjusted Wald interval (2012).
        """
        old, new = np.asarray(old, bool), np.asarray(new, bool)
        index = np.arange(len(old)) if rows is None else np.unique(rows, return_inverse=True)[1]
        sizes = np.bincount(index)
        counts = [np.array([np.bincount(index, right), sizes]) for right in (old, new)]
        return cls._from_counts(counts[0], counts[1], (new & ~old).sum(), (old & ~new).sum())

    @classmethod
    def in_precision(cls, old: NDArray[Any], new: NDArray[Any]) -> "Change":
        """Compare two precisions, whose totals differ. A new false alarm counts as lost.

        Each array is (2, rows): a row's right predictions, and all its predictions.
        """
        more_alarms = (new[1] - new[0]) - (old[1] - old[0])
        return cls._from_counts(old, new, (-more_alarms).clip(0).sum(), more_alarms.clip(0).sum())

    @classmethod
    def _from_counts(cls, old: NDArray[Any], new: NDArray[Any], gained: int, lost: int) -> "Change":
        # One row that is all gained and one that is all lost are added. Without them, a few rows
        # that did not change would seem to prove that none ever does.
        old_rate, old_residuals = _rate_with_two_more_rows(old, (0, 1))
        new_rate, new_residuals = _rate_with_two_more_rows(new, (1, 0))
        more_mistakes = (new[1] - new[0]) - (old[1] - old[0])
        (old_right, old_total), (new_right, new_total) = old.sum(1), new.sum(1)
        return cls(
            # One division, so that a loss of exactly the tolerance is not rounded past it.
            value=float((new_right * old_total - old_right * new_total) / (old_total * new_total)),
            centre=new_rate - old_rate,
            standard_error=math.sqrt(((new_residuals - old_residuals) ** 2).sum()),
            gained=int(gained),
            lost=int(lost),
            total=int(new_total),
            rows=old.shape[1],
            better_rows=int((more_mistakes < 0).sum()),
            worse_rows=int((more_mistakes > 0).sum()),
        )

    @property
    def low(self) -> float:
        return max(-1.0, self.centre - _Z * self.standard_error)

    @property
    def high(self) -> float:
        return min(1.0, self.centre + _Z * self.standard_error)

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def p_worse(self) -> float:
        """The chance that an equal model does worse on so many rows, by a one-sided sign test."""
        return float(binom.cdf(self.better_rows, self.better_rows + self.worse_rows, 0.5))

    def bounds(self) -> dict[str, float]:
        return {"value": self.value, "low": self.low, "high": self.high}

    def plain(self) -> dict[str, float]:
        return {**self.bounds(), "gained": self.gained, "lost": self.lost, "total": self.total}

    @property
    def points(self) -> str:
        return f"{100 * self.value:+.1f} [{100 * self.low:+.1f}, {100 * self.high:+.1f}]"

    def __str__(self) -> str:
        return f"{self.points}; {self.gained} gained, {self.lost} lost"


@dataclass(frozen=True)
class GroupedRate(Rate):
    """A rate over targets that share rows."""

    size: float  # how many independent targets would tell as much

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's interval at 95%, for the effective size."""
        rate, weight = self.count / self.total, _Z**2 / self.size
        centre = (rate + weight / 2) / (1 + weight)
        margin = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
        return max(0.0, centre - margin), min(1.0, centre + margin)


def rate_of(right: NDArray[np.bool_], rows: ArrayLike) -> Rate:
    """Count the targets that are right. `rows` says which row each one is in."""
    distinct, index = np.unique(rows, return_inverse=True)
    if len(distinct) == len(right):
        return Rate(int(right.sum()), len(right))
    counts = np.array([np.bincount(index, right), np.bincount(index)])
    rate, residuals = _rate_with_two_more_rows(counts, (0, 1))
    size = np.clip(rate * (1 - rate) / (residuals**2).sum() - 2, len(distinct), len(right))
    return GroupedRate(int(right.sum()), len(right), float(size))


def rows_to_rule_out(loss: float) -> int:
    """Return the fewest rows, all unchanged, on which `Change` rules out this loss."""
    return math.ceil(_Z * math.sqrt(2) / loss - 2)


def _rate_with_two_more_rows(
    counts: NDArray[Any], are_right: tuple[int, int]
) -> tuple[float, NDArray[Any]]:
    """Add two rows of average size to (2, rows) counts. Return the rate and each row's residual."""
    size = max(1.0, counts[1].mean())
    right, totals = np.r_[counts[0], np.multiply(are_right, size)], np.r_[counts[1], size, size]
    rate = float(right.sum() / totals.sum())
    return rate, (right - rate * totals) / totals.sum()
