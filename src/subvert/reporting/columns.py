"""How each column is computed from a run's outcomes and metrics."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from subvert.metrics.base import Best, MetricColumn
from subvert.metrics.catalogue import METRICS
from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.cells import (
    Cell,
    Column,
    by_target,
    f1_by_sentence,
    f1_cell,
    mean_cell,
    median_cell,
    number_cell,
    over_first_right,
    percent_column,
    rate_cell,
    share_cell,
)
from subvert.reporting.measured import Measured
from subvert.tasks.tagging.rows import ENTITY_COUNTS, LEAK_COUNTS


def _rate(heading: str, rate: Callable[[pd.DataFrame], rates.Rate], **fields: Any) -> Column:
    return percent_column(heading, lambda run: rate_cell(rate(run.outcomes)), **fields)


def _has_status(status: Status, run: Measured) -> pd.Series:
    right = rates.first_right(run.outcomes)
    return by_target(right, right["status"] == status.value)


def mean_column(
    heading: str, per_target: Callable[[Measured], pd.Series], best: Best = None
) -> Column:
    return Column(heading, lambda run: mean_cell(per_target(run)), best=best, per_target=per_target)


def _cost(heading: str, *columns: str, best: Best = None) -> Column:
    def spent(run: Measured) -> pd.Series:
        right = rates.first_right(run.outcomes)
        return by_target(right, rates.spent(right, *columns))

    return mean_column(heading, spent, best)


def _count(heading: str, status: Status) -> Column:
    return Column(heading, lambda run: number_cell(rates.count_status(run.outcomes, status), "d"))


def _of_metric(metric: str, column: MetricColumn) -> Column:
    def compute(run: Measured) -> Cell:
        values = run.metrics[metric][column.field]
        if column.summary == "success":  # its total is that of the plain success rate
            return rate_cell(rates.Rate(int(values.sum()), len(rates.first_right(run.outcomes))))
        if column.summary == "share":
            return rate_cell(rates.Rate(int(values.sum()), int(values.count())))
        return (mean_cell if column.summary == "mean" else median_cell)(values, column.style)

    def named(run: Measured) -> str:
        return column.named(run.model_name(metric)) if column.named else column.heading

    def per_target(run: Measured) -> pd.Series:
        values = by_target(run.metrics[metric], run.metrics[metric][column.field])
        return over_first_right(values, run.outcomes) if column.summary == "success" else values

    percent, tested = column.style.endswith("%"), None if column.summary == "median" else per_target
    return Column(column.heading, compute, percent, named, metric, column.best, tested)


def _attacked_counts(run: Measured) -> pd.DataFrame:
    return rates.without_unattacked(run.metrics[ENTITY_COUNTS], run.outcomes)


def _untried(run: Measured) -> Cell:
    known = rates.has_evidence(run.outcomes)
    return number_cell(len(rates.untried(run.outcomes)) if known else None, "d")


_RATES = {
    "clean_accuracy": _rate("Clean accuracy", rates.clean_accuracy),
    "accuracy_under_attack": _rate(
        "Accuracy under attack",
        rates.accuracy_under_attack,
        best="lowest",
        per_target=partial(_has_status, Status.FAILED),
    ),
    "success": _rate(
        "Success",
        rates.success_rate,
        best="highest",
        per_target=partial(_has_status, Status.SUCCESS),
    ),
}
_COSTS = {
    "queries": _cost("Queries", "queries", best="lowest"),
    "victim_passes": _cost("Victim passes", "forward_passes", "backward_passes"),
    "partial_passes": _cost("Partial passes", "partial_passes"),
    "work": _cost("Victim work", *rates.WORK, best="lowest"),
    "proxy_passes": _cost("Proxy passes", "proxy_passes"),
}
_COUNTS = {
    "clean_f1": percent_column(
        "Clean F1", lambda run: f1_cell(run.metrics[ENTITY_COUNTS], "clean"), ENTITY_COUNTS
    ),
    "f1_under_attack": percent_column(
        "F1 under attack",
        lambda run: f1_cell(_attacked_counts(run), "attacked"),
        ENTITY_COUNTS,
        best="lowest",
        per_target=lambda run: f1_by_sentence(_attacked_counts(run), "attacked"),
    ),
    "errors": _count("Errors", Status.ERROR),
    "skipped": _count("Skipped", Status.SKIPPED),
    "untried": Column("Not attacked", _untried),
}


def _entities_leaked(heading: str, accuracy: Callable[[pd.DataFrame], rates.Rate]) -> Column:
    def leaked(run: Measured) -> Cell:
        rate = accuracy(run.outcomes)
        return rate_cell(rates.Rate(rate.total - rate.count, rate.total))

    return percent_column(heading, leaked, LEAK_COUNTS)


def _characters_leaked(heading: str, column: str) -> Column:
    def leaked(run: Measured) -> Cell:
        sums = run.metrics[LEAK_COUNTS].groupby("row")[[column, "characters"]].sum()
        return share_cell(sums[column], sums["characters"])

    return percent_column(heading, leaked, LEAK_COUNTS)


LEAKS = {  # the columns of an audit with --leak
    "entities_leaked_clean": _entities_leaked("Entities that leak, clean", rates.clean_accuracy),
    "entities_leaked": _entities_leaked(
        "Entities that leak under attack", rates.accuracy_under_attack
    ),
    "characters_leaked_clean": _characters_leaked("Characters that leak, clean", "clean_leaked"),
    "characters_leaked": _characters_leaked("Characters that leak under attack", "attacked_leaked"),
}


def run_columns() -> dict[str, Column]:
    """List the columns in a report's order. A key already in use gets its metric's name first."""
    success_rates: dict[str, Column] = {}
    others: dict[str, Column] = {}
    taken = {*_RATES, *_COSTS, *_COUNTS}
    for name, metric in METRICS.working().items():
        for key, column in metric.columns.items():
            unique = f"{name}_{key}" if key in taken else key
            taken.add(unique)
            group = success_rates if column.summary == "success" else others
            group[unique] = _of_metric(name, column)
    return _RATES | success_rates | _COSTS | others | _COUNTS


ALWAYS_SHOWN = ("errors", "skipped", "untried")
