"""Success against budget, read off searches that have already run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.cells import (
    Cell,
    Column,
    by_target,
    over_first_right,
    percent_column,
    rate_cell,
)
from subvert.workflow.tables.grid import Built, TableJob, lay_out, row_names
from subvert.workflow.tables.runs import caveats, count_targets, read_run

BUDGETS = {"victim_passes": "Victim work", "edit_distance": "Edits"}
_TABULATED = {"victim_passes": (10, 100, 1000), "edit_distance": (1, 3, 10)}


def budget_table(job: TableJob) -> Built:
    """Tabulate success by budget. The records hold every point, and the sheet a few of them."""
    outcomes = [read_run(run).outcomes for run in job["runs"]]
    columns = {f"{kind}_{n}": _within(kind, n) for kind, ns in _TABULATED.items() for n in ns}
    cells = [{key: column(each) for key, column in columns.items()} for each in outcomes]
    keys, counts = {key: key for key in columns}, list(map(count_targets, outcomes))
    built = lay_out(
        job, cells, keys, columns, caveats(job["runs"]), targets=counts, subjects=outcomes
    )
    points = [
        names | point
        for names, each in zip(row_names(job["runs"]), outcomes, strict=True)
        for point in _curves(each)
    ]
    return replace(built, records=points)


def _spent(outcomes: pd.DataFrame, kind: str) -> pd.Series:
    successes = outcomes[outcomes["status"] == Status.SUCCESS.value]
    if kind == "victim_passes":
        return np.ceil(
            rates.spent(successes, *rates.WORK)
        )  # estimates too, or scalpel would seem free
    return successes[kind]


def _within(kind: str, budget: int) -> Column:
    def is_broken(outcomes: pd.DataFrame) -> pd.Series:
        spent = _spent(outcomes, kind)
        return over_first_right(by_target(outcomes.loc[spent.index], spent <= budget), outcomes)

    def compute(outcomes: pd.DataFrame) -> Cell:
        broken = is_broken(outcomes)
        return rate_cell(rates.Rate(int(broken.sum()), len(broken)))

    heading = f"{BUDGETS[kind]} at most {budget:,}"
    return percent_column(heading, compute, best="highest", per_target=is_broken)


def _curves(outcomes: pd.DataFrame) -> Iterator[dict[str, Any]]:
    total = len(rates.first_right(outcomes))
    for kind in BUDGETS:
        reached = _spent(outcomes, kind).value_counts().sort_index().cumsum()
        for budget, count in ({1: 0} | reached.to_dict()).items():
            numbers = rate_cell(rates.Rate(int(count), total)).numbers
            success = {f"success{suffix}": number for suffix, number in numbers.items()}
            yield {"budget_of": kind, "budget": int(budget), **success}
