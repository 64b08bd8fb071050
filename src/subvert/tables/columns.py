"""How each column is computed from a run's outcomes and metrics."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from subvert.records import Status
from subvert.tables import rates
from subvert.tables.measured import Measured


class Cell(NamedTuple):
    heading: str
    text: str
    numbers: dict[str, float | None]  # for Parquet, by the suffix that they add to the column's key


def _rate(heading: str, rate: rates.Rate) -> Cell:
    low, high = rate.interval
    numbers = {"": rate.value, "_low": low, "_high": high}
    return Cell(heading, str(rate), {**numbers, "_count": rate.count, "_total": rate.total})


def _number(heading: str, value: float | None, style: str = ".1f") -> Cell:
    if value is None or pd.isna(value):
        return Cell(heading, "n/a", {"": None})
    return Cell(heading, format(value, style), {"": float(value)})


def _cost(heading: str, run: Measured, *columns: str) -> Cell:
    return _number(heading, rates.first_right(run.outcomes)[list(columns)].sum(axis=1).mean())


def _count(heading: str, run: Measured, status: Status) -> Cell:
    count = rates.count_status(run.outcomes, status)
    return Cell(heading, str(count), {"": count})


def _values(run: Measured, metric: str) -> pd.Series:
    return run.metrics[metric]["value"].dropna()


def _use_heading(run: Measured) -> str:
    name = run.model_name("use")
    return "USE similarity" if name == "USE" else f"USE similarity ({name})"


COLUMNS: dict[str, Callable[[Measured], Cell]] = {
    "clean_accuracy": lambda run: _rate("Clean accuracy", rates.clean_accuracy(run.outcomes)),
    "accuracy_under_attack": lambda run: _rate(
        "Accuracy under attack", rates.accuracy_under_attack(run.outcomes)
    ),
    "success": lambda run: _rate("Success", rates.success_rate(run.outcomes)),
    "meaning_kept_success": lambda run: _rate(
        "Meaning-kept success", rates.meaning_kept_rate(run.outcomes, run.metrics["meaning"])
    ),
    "queries": lambda run: _cost("Queries", run, "queries"),
    "victim_passes": lambda run: _cost("Victim passes", run, "forward_passes", "backward_passes"),
    "proxy_passes": lambda run: _cost("Proxy passes", run, "proxy_passes"),
    "edit_distance": lambda run: _number("Edits", _values(run, "edit_distance").mean(), ".2f"),
    "words_changed": lambda run: _number(
        "Words changed", _values(run, "words_changed").mean(), ".1%"
    ),
    "similarity": lambda run: _number(
        f"{run.model_name('similarity')} similarity", _values(run, "similarity").mean(), ".3f"
    ),
    "use_similarity": lambda run: _number(_use_heading(run), _values(run, "use").mean(), ".3f"),
    "languagetool_errors": lambda run: _number(
        "LanguageTool Δerrors", _values(run, "languagetool").mean(), "+.2f"
    ),
    "harper_errors": lambda run: _number("Harper Δerrors", _values(run, "harper").mean(), "+.2f"),
    "mean_perplexity_change": lambda run: _number(
        f"{run.model_name('perplexity')} ΔPPL, mean", _values(run, "perplexity").mean()
    ),
    "median_perplexity_change": lambda run: _number(
        f"{run.model_name('perplexity')} ΔPPL, median", _values(run, "perplexity").median()
    ),
    "clean_f1": lambda run: _number(
        "Clean F1", rates.entity_f1(run.metrics["entity_counts"], "clean"), ".1%"
    ),
    "f1_under_attack": lambda run: _number(
        "F1 under attack", rates.entity_f1(run.metrics["entity_counts"], "attacked"), ".1%"
    ),
    "errors": lambda run: _count("Errors", run, Status.ERROR),
    "skipped": lambda run: _count("Skipped", run, Status.SKIPPED),
}
ALWAYS_SHOWN = ("errors", "skipped")
LEGEND = (
    "Rates are followed by their counts and a 95% Wilson interval. Costs are means over the "
    "targets that the victim first got right; edits and text quality are over the successes."
)
