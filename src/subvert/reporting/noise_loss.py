"""What noise costs in accuracy, from the rows of noise.parquet."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from subvert.reporting.change import Change
from subvert.reporting.rates import percent
from subvert.reporting.sheet import Sheet

_SHORT = 0.8  # a measured rate below this share of the rate that was asked for gets a note


@dataclass(frozen=True)
class AccuracyLoss:
    """Clean minus noisy accuracy, with its 95% interval. All are None if no row could change."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.value is None or self.low is None or self.high is None:
            return "n/a"
        return f"{100 * self.value:.1f} [{100 * self.low:.1f}, {100 * self.high:.1f}]"


@dataclass(frozen=True)
class NoiseLoss:
    """What one kind of noise costs at one rate, on the rows that it can change."""

    kind: str
    rate: float
    rows: int
    cannot_change: int  # the other rows
    measured_rate: float | None
    clean_accuracy: float | None
    noisy_accuracy: float | None
    loss: AccuracyLoss
    unanswered: int


def is_right(noise: pd.DataFrame, column: str = "noisy_prediction") -> pd.Series:
    return (noise[column] == noise["label"]).fillna(False).astype(int)


def losses(noise: pd.DataFrame) -> list[NoiseLoss]:
    """Compute the loss for each kind of noise at each rate."""
    by_kind = []
    for (kind, rate), whole in noise.groupby(["kind", "rate"], sort=False):
        changeable = whole[whole["can_change"]]
        clean, noisy = is_right(changeable, "prediction"), is_right(changeable)
        texts = changeable.drop_duplicates(["row", "draw"])
        by_kind.append(
            NoiseLoss(
                kind=kind,
                rate=rate,
                rows=changeable["row"].nunique(),
                cannot_change=whole["row"].nunique() - changeable["row"].nunique(),
                measured_rate=_ratio(texts["words_changed"].sum(), texts["words"].sum()),
                clean_accuracy=_ratio(clean.sum(), len(changeable)),
                noisy_accuracy=_ratio(noisy.sum(), len(changeable)),
                loss=_loss(clean, noisy, changeable["row"]),
                unanswered=int(changeable["noisy_prediction"].isna().sum()),
            )
        )
    return by_kind


def noise_sheet(figures: Sequence[NoiseLoss], title: str, caveats: Sequence[str] = ()) -> Sheet:
    headings = (
        "Kind",
        "Rate",
        "Measured",
        "Rows",
        "Cannot change",
        "Clean",
        "Noisy",
        "Loss, in points",
    )
    rows = [
        [
            *(f.kind, percent(f.rate), percent(f.measured_rate)),
            *(str(f.rows), str(f.cannot_change)),
            *(percent(f.clean_accuracy), percent(f.noisy_accuracy), str(f.loss)),
        ]
        for f in figures
    ]
    notes = [
        "The rate is the share of words changed. The loss is clean minus noisy accuracy, on the "
        "rows that the kind can change, with a 95% interval."
    ]
    if short := [f.kind for f in figures if (f.measured_rate or 1) < _SHORT * f.rate]:
        notes.append(
            f"Fewer words than asked for were changed by: {', '.join(dict.fromkeys(short))}."
        )
    if count := sum(f.unanswered for f in figures):
        notes.append(f"Noisy texts that got an error or no answer, and count as wrong: {count:,}.")
    return Sheet(title, headings, rows, 1, [*notes, *caveats])


def _loss(clean: pd.Series, noisy: pd.Series, rows: pd.Series) -> AccuracyLoss:
    if rows.empty:
        return AccuracyLoss()
    return AccuracyLoss(**Change.between(noisy, clean, rows).bounds())


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
