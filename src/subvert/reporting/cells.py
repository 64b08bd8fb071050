"""One figure of a table, with its count and its 95% interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

from subvert.metrics.base import Best
from subvert.reporting import rates
from subvert.reporting.measured import Measured

RESAMPLES = 2000


class Cell(NamedTuple):
    heading: str
    text: str
    numbers: dict[str, float | None]  # for Parquet, keyed by a suffix of the column's name
    detail: str = ""  # the count and interval, where the text lacks them


@dataclass(frozen=True)
class Column:
    heading: str
    compute: Callable[[Any], Cell]
    percent: bool = False  # the papers print such a figure out of 100
    named: Callable[[Measured], str] | None = None  # makes a heading that names the model
    source: str | None = None  # the metric whose file it needs beside the outcomes
    best: Best = None
    per_target: Callable[[Any], pd.Series] | None = None  # the values that a paired test compares

    def __call__(self, run: Any) -> Cell:
        heading = self.named(run) if self.named else self.heading
        return self.compute(run)._replace(heading=heading)


def percent_column(
    heading: str, compute: Callable[[Any], Cell], source: str | None = None, **fields: Any
) -> Column:
    return Column(heading, compute, percent=True, source=source, **fields)


def by_target(rows: pd.DataFrame, values: pd.Series) -> pd.Series:
    """Index one value for each of `rows` by its row and entity, and drop those that are null."""
    keys = rows.reindex(columns=["row", "token_start"]).astype(float).fillna(-1)
    return pd.Series(values.to_numpy(float), pd.MultiIndex.from_frame(keys)).dropna()


def over_first_right(values: pd.Series, outcomes: pd.DataFrame) -> pd.Series:
    """Extend the successes' values to all the targets that were first right, with zeros."""
    right = rates.first_right(outcomes)
    return values.reindex(by_target(right, right["row"]).index, fill_value=0.0)


def rate_cell(rate: rates.Rate) -> Cell:
    low, high = rate.interval
    numbers = {"": rate.value, "_low": low, "_high": high}
    return Cell("", str(rate), {**numbers, "_count": rate.count, "_total": rate.total})


def number_cell(value: float | None, style: str = ".1f") -> Cell:
    if value is None or pd.isna(value):
        return Cell("", "n/a", {"": None})
    return Cell("", format(value, style), {"": value if isinstance(value, int) else float(value)})


def mean_cell(values: pd.Series, style: str = ".1f") -> Cell:
    return _bootstrapped(np.mean, [values.dropna().to_numpy(float)], style)


def median_cell(values: pd.Series, style: str = ".1f") -> Cell:
    return _bootstrapped(np.median, [values.dropna().to_numpy(float)], style)


def f1_cell(counts: pd.DataFrame, when: str) -> Cell:
    """Compute entity F1, with a bootstrap over sentences. The count is of gold entities found."""

    def f1(right: Any, gold_and_found: Any, axis: int) -> Any:
        return 2 * right.sum(axis) / np.maximum(gold_and_found.sum(axis), 1)

    if rates.entity_f1(counts, when) is None:
        return number_cell(None)
    right, gold, entities = (
        counts[c].to_numpy() for c in (f"{when}_right", "gold", f"{when}_found")
    )
    count, total = int(right.sum()), int(gold.sum())
    cell = _bootstrapped(f1, [right, gold + entities], ".1%", f"{count}/{total} found")
    return cell._replace(numbers={**cell.numbers, "_count": count, "_total": total})


def f1_by_sentence(counts: pd.DataFrame, when: str) -> pd.Series:
    """Give each sentence a value, such that their mean is the F1 and varies as the F1 does.

    A paired test compares means, and F1 is a ratio of sums. These values are its first-order
    expansion. A count of mistakes would not do: where F1 is low, it mostly counts false entities.
    """
    f1, sizes = rates.entity_f1(counts, when) or 0.0, counts["gold"] + counts[f"{when}_found"]
    return by_target(counts, f1 + (2 * counts[f"{when}_right"] - f1 * sizes) / sizes.mean())


def share_cell(parts: pd.Series, wholes: pd.Series) -> Cell:
    """Divide the sum of the parts by the sum of the wholes, with a bootstrap over sentences."""

    def share(part: Any, whole: Any, axis: int) -> Any:
        return part.sum(axis) / np.maximum(whole.sum(axis), 1)

    if not (total := int(wholes.sum())):
        return number_cell(None)
    count = int(parts.sum())
    cell = _bootstrapped(share, [parts.to_numpy(), wholes.to_numpy()], ".1%", f"{count}/{total}")
    return cell._replace(numbers={**cell.numbers, "_count": count, "_total": total})


def _bootstrapped(
    statistic: Callable[..., Any], samples: Sequence[Any], style: str, count: str = ""
) -> Cell:
    size = len(samples[0])
    cell = number_cell(statistic(*samples, axis=-1) if size else None, style)
    low = high = None
    detail = f"({count or f'n={size}'})"
    if size > 1:
        options = {"n_resamples": RESAMPLES, "batch": 200, "method": "percentile", "rng": 0}
        interval = bootstrap(samples, statistic, paired=True, **options).confidence_interval
        low, high = float(interval.low), float(interval.high)
        if style.endswith("%") and low == high and low in (0, 1):
            # Every resample agrees, so a bootstrap would claim certainty. Use Wilson's interval
            # over the sentences that have anything to count.
            units = int(np.count_nonzero(samples[1])) if len(samples) > 1 else size
            low, high = rates.Rate(units * int(low), units).interval
        detail += f" [{low:{style}}, {high:{style}}]".replace("%", "")
    numbers = {**cell.numbers, "_low": low, "_high": high, "_total": size}
    return cell._replace(numbers=numbers, detail=detail)
