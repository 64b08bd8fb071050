"""What noise costs in accuracy, from the rows of noise.parquet."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from subvert.reporting.change import Change
from subvert.reporting.sheet import Sheet

_SHORT = 0.8  # of the rate that was asked for


def is_right(noise: pd.DataFrame, column: str = "noisy_prediction") -> pd.Series:
    return (noise[column] == noise["label"]).fillna(False).astype(int)


def losses(noise: pd.DataFrame) -> list[dict[str, Any]]:
    """For each kind and rate. A text that the kind cannot change is counted apart."""
    found = []
    for (kind, rate), whole in noise.groupby(["kind", "rate"], sort=False):
        own = whole[whole["can_change"]]
        clean, noisy = is_right(own, "prediction"), is_right(own)
        texts = own.drop_duplicates(["row", "draw"])
        found.append(
            {
                **{"kind": kind, "rate": rate, "rows": own["row"].nunique()},
                "cannot_change": whole["row"].nunique() - own["row"].nunique(),
                "measured_rate": _ratio(texts["words_changed"].sum(), texts["words"].sum()),
                "clean_accuracy": _ratio(clean.sum(), len(own)),
                "noisy_accuracy": _ratio(noisy.sum(), len(own)),
                "loss": _loss(clean, noisy, own["row"]),
                "unanswered": int(own["noisy_prediction"].isna().sum()),
            }
        )
    return found


def _points(change: Mapping[str, Any]) -> str:
    if change["value"] is None:
        return "n/a"
    value, low, high = (f"{100 * change[key]:.1f}" for key in ("value", "low", "high"))
    return f"{value} [{low}, {high}]"


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def noise_sheet(
    figures: Sequence[Mapping[str, Any]], title: str, caveats: Sequence[str] = ()
) -> Sheet:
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
            *(f["kind"], percent(f["rate"]), percent(f["measured_rate"])),
            *(str(f["rows"]), str(f["cannot_change"])),
            *(percent(f["clean_accuracy"]), percent(f["noisy_accuracy"]), _points(f["loss"])),
        ]
        for f in figures
    ]
    notes = [
        "The rate is the share of words changed. The loss is clean less noisy accuracy, on the "
        "rows that the kind can change, with a 95% interval."
    ]
    if short := [f["kind"] for f in figures if (f["measured_rate"] or 1) < _SHORT * f["rate"]]:
        notes.append(
            f"Fewer words than asked for were changed by: {', '.join(dict.fromkeys(short))}."
        )
    if count := sum(f["unanswered"] for f in figures):
        notes.append(f"Noisy texts that got an error or no answer, and count as wrong: {count:,}.")
    return Sheet(title, headings, rows, 1, [*notes, *caveats])


def _loss(clean: pd.Series, noisy: pd.Series, rows: pd.Series) -> Mapping[str, float | None]:
    if rows.empty:
        return dict.fromkeys(("value", "low", "high"))
    return Change.between(noisy, clean, rows).bounds()


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
