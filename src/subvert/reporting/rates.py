"""The rates that we report, as docs/outcomes.md defines them."""

from dataclasses import dataclass
from functools import lru_cache

import pandas as pd
from scipy.stats import binomtest

from subvert.records import QUERY_BUDGET, Status

UNCOUNTED = (
    "An earlier subvert made these outcomes. It counted a target as robust even if no edit could "
    "be tried on it, so accuracy under attack may be too high. Attack again to be sure."
)


WORK = ("forward_passes", "backward_passes", "partial_passes")


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """Give Wilson's 95% interval."""
        if not self.total:
            return None, None
        return _wilson(self.count, self.total)

    @property
    def low(self) -> float | None:
        return self.interval[0]

    @property
    def high(self) -> float | None:
        return self.interval[1]

    def plain(self) -> dict[str, float | None]:
        low, high = self.interval
        counts = {"count": self.count, "total": self.total}
        return {"value": self.value, "low": low, "high": high, **counts}

    def __str__(self) -> str:
        low, high = self.interval
        if low is None or high is None:
            return f"n/a ({self.count}/{self.total})"
        bounds = f"[{100 * low:.1f}, {100 * high:.1f}]"
        return f"{self.count / self.total:.1%} ({self.count}/{self.total}) {bounds}"


@lru_cache(maxsize=4096)
def _wilson(count: int, total: int) -> tuple[float, float]:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return float(low), float(high)


def first_right(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Select the targets that the victim got right before the attack."""
    return outcomes[outcomes["label"].notna() & (outcomes["prediction"] == outcomes["label"])]


def spent(outcomes: pd.DataFrame, *columns: str) -> pd.Series:
    """Add these costs up for each outcome."""
    return sum(outcomes[column] for column in columns)


def count_status(outcomes: pd.DataFrame, status: Status) -> int:
    return int((outcomes["status"] == status.value).sum())


def untried(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Select the targets that the victim got right, and on which no edit could be tried."""
    right = first_right(outcomes)
    return right[right["status"] == Status.SKIPPED.value]


def successes(outcomes: pd.DataFrame) -> pd.DataFrame:
    return outcomes[outcomes["status"] == Status.SUCCESS.value]


def survivors(outcomes: pd.DataFrame) -> pd.DataFrame:
    return outcomes[outcomes["status"] == Status.FAILED.value]


def out_of_queries(outcomes: pd.DataFrame) -> pd.DataFrame:
    rows = survivors(outcomes)
    return rows[rows["reason"].fillna("").str.startswith(QUERY_BUDGET)]


def has_evidence(outcomes: pd.DataFrame) -> bool:
    """Say whether each survivor has a count of edited texts, which the oldest files lack."""
    return bool(survivors(outcomes)["edited_texts"].notna().all())


def has_result(outcomes: pd.DataFrame) -> bool:
    """Say whether there is a result. If errors ended every search, there is none."""
    ended = count_status(outcomes, Status.SUCCESS) + len(survivors(outcomes))
    return bool(ended) or not count_status(outcomes, Status.ERROR)


def labelled_count(outcomes: pd.DataFrame) -> int:
    """Count the labelled targets, or return 0 if the victim answered none and has no accuracy."""
    return int(outcomes["label"].count()) if outcomes["prediction"].notna().any() else 0


def clean_accuracy(outcomes: pd.DataFrame) -> Rate:
    return Rate(len(first_right(outcomes)), labelled_count(outcomes))


def success_rate(outcomes: pd.DataFrame) -> Rate:
    return Rate(count_status(outcomes, Status.SUCCESS), len(first_right(outcomes)))


def accuracy_under_attack(outcomes: pd.DataFrame) -> Rate:
    """Give the share of targets that withstood a search. Errors and skips did not."""
    return Rate(len(survivors(outcomes)), labelled_count(outcomes))


def without_unattacked(counts: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """Count skips and errors as wrong under attack, although their texts were not edited."""
    right = first_right(outcomes)
    unattacked = right[right["status"].isin([Status.SKIPPED.value, Status.ERROR.value])]
    lost = counts["row"].map(unattacked["row"].value_counts()).fillna(0).astype(int)
    return counts.assign(attacked_right=(counts["attacked_right"] - lost).clip(lower=0))


def entity_f1(counts: pd.DataFrame, when: str) -> float | None:
    """Compute entity-level F1 from counts. `when` is "clean" or "attacked"."""
    gold_and_found = int(counts["gold"].sum() + counts[f"{when}_found"].sum())
    return 2 * int(counts[f"{when}_right"].sum()) / gold_and_found if gold_and_found else None


def commonest_error(outcomes: pd.DataFrame) -> str:
    return outcomes["reason"][outcomes["status"] == Status.ERROR.value].mode()[0]


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"
