"""The rates that we report, as docs/outcomes.md defines them."""

from dataclasses import dataclass

import pandas as pd
from scipy.stats import binomtest

from subvert.records import Status


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """Wilson's, at 95%."""
        if not self.total:
            return None, None
        low, high = binomtest(self.count, self.total).proportion_ci(method="wilson")
        return float(low), float(high)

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


def first_right(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The targets that the victim got right before the attack, whatever became of them."""
    return outcomes[outcomes["label"].notna() & (outcomes["prediction"] == outcomes["label"])]


def count_status(outcomes: pd.DataFrame, status: Status) -> int:
    return int((outcomes["status"] == status.value).sum())


def clean_accuracy(outcomes: pd.DataFrame) -> Rate:
    return Rate(len(first_right(outcomes)), int(outcomes["label"].count()))


def success_rate(outcomes: pd.DataFrame) -> Rate:
    return Rate(count_status(outcomes, Status.SUCCESS), len(first_right(outcomes)))


def meaning_kept_rate(outcomes: pd.DataFrame, meaning: pd.DataFrame) -> Rate:
    """Successes that pass the meaning check, over the same targets as the raw rate."""
    return Rate(int(meaning["value"].sum()), len(first_right(outcomes)))


def accuracy_under_attack(outcomes: pd.DataFrame) -> Rate:
    """Only a target that withstood a search is still right: errors and skips are not."""
    return Rate(count_status(outcomes, Status.FAILED), int(outcomes["label"].count()))


def entity_f1(counts: pd.DataFrame, when: str) -> float | None:
    """`when` is "clean" or "attacked"."""
    gold_and_found = int(counts["gold"].sum() + counts[f"{when}_found"].sum())
    return 2 * int(counts[f"{when}_right"].sum()) / gold_and_found if gold_and_found else None
