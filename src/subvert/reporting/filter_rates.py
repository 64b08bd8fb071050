"""A filter's recall and false alarms, on clean texts and on changed ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from subvert.noisy_text.drawing import WHOLE_DISGUISES
from subvert.reporting.change import rate_of
from subvert.reporting.rates import Rate
from subvert.reporting.sheet import Sheet
from subvert.text import show_invisible

_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class FilterRates:
    """What a filter flags among the clean texts, or after one kind of noise or disguise."""

    kind: str
    rate: float  # the share of words that were to be changed
    recall: Rate
    false_alarms: Rate
    example: tuple[str, str] | None = None  # a caught text, and its version that got through


def recall_and_false_alarms(
    rows: pd.DataFrame, positive: str, column: str = "prediction"
) -> tuple[Rate, Rate]:
    """Count the answers in `column`. A missing answer is a miss, or else a false alarm."""
    positives, harmless = rows[rows["label"] == positive], rows[rows["label"] != positive]
    harmless = harmless.dropna(subset="label")
    caught = positives[column] == positive
    alarms = (harmless[column] == positive) | harmless[column].isna()
    return (
        rate_of(caught.to_numpy(bool), positives["row"]),
        rate_of(alarms.to_numpy(bool), harmless["row"]),
    )


def rates_by_kind(noise: pd.DataFrame, positive: str) -> list[FilterRates]:
    """Compute the rates for each kind of noise in a table like noise.parquet, over all its rows."""
    by_kind = []
    for (kind, rate), rows in noise.groupby(["kind", "rate"], sort=False):
        rates = recall_and_false_alarms(rows, positive, "noisy_prediction")
        by_kind.append(FilterRates(kind, rate, *rates, _shortest_evasion(rows, positive)))
    return by_kind


def filter_sheet(noise: pd.DataFrame, positive: str, title: str, caveats: Sequence[str]) -> Sheet:
    clean = FilterRates("none", 0, *recall_and_false_alarms(noise.drop_duplicates("row"), positive))
    kinds = rates_by_kind(noise, positive)
    rows = [[f.kind, f"{f.rate:.0%}", str(f.recall), str(f.false_alarms)] for f in (clean, *kinds)]
    notes = [
        f"Recall is the share of {positive} that is flagged, and false alarms are the share of the "
        "other texts that is. Each has its counts over all draws, and a 95% interval. Disguises "
        "leave links, addresses and numbers as they are."
    ]
    notes += [
        f"Got through as {f.kind}: {show_invisible(f.example[1][:_SHOWN_CHARACTERS])}"
        for f in kinds
        if f.example and f.kind in WHOLE_DISGUISES
    ]
    if count := int(noise["noisy_prediction"].isna().sum()):
        notes.append(f"Noisy texts that got an error or no answer, and count as wrong: {count:,}.")
    return Sheet(title, ("Kind", "Words", "Recall", "False alarms"), rows, 1, [*notes, *caveats])


def _shortest_evasion(noise: pd.DataFrame, positive: str) -> tuple[str, str] | None:
    caught = noise[(noise["label"] == positive) & (noise["prediction"] == positive)]
    evaded = caught[caught["noisy_prediction"].notna() & (caught["noisy_prediction"] != positive)]
    pairs = zip(evaded["text"], evaded["noisy_text"], strict=True)
    return min(pairs, key=lambda pair: len(pair[0]), default=None)
