"""How each column is computed from a run's outcomes and metrics."""

from collections.abc import Callable

import pandas as pd

from subvert.records import Status
from subvert.tables import rates
from subvert.tables.cells import (
    Cell,
    Column,
    f1_cell,
    mean_cell,
    median_cell,
    number_cell,
    percent_column,
    rate_cell,
)
from subvert.tables.measured import Measured


def _rate(heading: str, rate: Callable[[pd.DataFrame], rates.Rate]) -> Column:
    return percent_column(heading, lambda run: rate_cell(rate(run.outcomes)))


def _cost(heading: str, *columns: str) -> Column:
    return Column(
        heading, lambda run: mean_cell(rates.first_right(run.outcomes)[list(columns)].sum(axis=1))
    )


def _count(heading: str, status: Status) -> Column:
    return Column(heading, lambda run: number_cell(rates.count_status(run.outcomes, status), "d"))


def _metric(
    heading: str,
    metric: str,
    style: str,
    summary: Callable[[pd.Series, str], Cell] = mean_cell,
    named: Callable[[Measured], str] | None = None,
) -> Column:
    def compute(run: Measured) -> Cell:
        return summary(run.metrics[metric]["value"], style)

    return Column(heading, compute, style.endswith("%"), named)


def _perplexity(average: str, summary: Callable[[pd.Series, str], Cell]) -> Column:
    def named(run: Measured) -> str:
        return f"{run.model_name('perplexity')} ΔPPL, {average}"

    return _metric(f"ΔPPL, {average}", "perplexity", ".1f", summary, named)


def _f1_under_attack(run: Measured) -> Cell:
    return f1_cell(rates.without_unattacked(run.metrics["entity_counts"], run.outcomes), "attacked")


def _untried(run: Measured) -> Cell:
    known = rates.has_evidence(run.outcomes)
    return number_cell(len(rates.untried(run.outcomes)) if known else None, "d")


def _use_heading(run: Measured) -> str:
    name = run.model_name("use")
    return "USE similarity" if name == "USE" else f"USE similarity ({name})"


COLUMNS: dict[str, Column] = {
    "clean_accuracy": _rate("Clean accuracy", rates.clean_accuracy),
    "accuracy_under_attack": _rate("Accuracy under attack", rates.accuracy_under_attack),
    "success": _rate("Success", rates.success_rate),
    "meaning_kept_success": percent_column(
        "Meaning-kept success",
        lambda run: rate_cell(rates.meaning_kept_rate(run.outcomes, run.metrics["meaning"])),
    ),
    "queries": _cost("Queries", "queries"),
    "victim_passes": _cost("Victim passes", "forward_passes", "backward_passes"),
    "proxy_passes": _cost("Proxy passes", "proxy_passes"),
    "edit_distance": _metric("Edits", "edit_distance", ".2f"),
    "words_changed": _metric("Words changed", "words_changed", ".1%"),
    "similarity": _metric(
        "Similarity",
        "similarity",
        ".3f",
        named=lambda r: f"{r.model_name('similarity')} similarity",
    ),
    "use_similarity": _metric("USE similarity", "use", ".3f", named=_use_heading),
    "languagetool_errors": _metric("LanguageTool Δerrors", "languagetool", "+.2f"),
    "harper_errors": _metric("Harper Δerrors", "harper", "+.2f"),
    "mean_perplexity_change": _perplexity("mean", mean_cell),
    "median_perplexity_change": _perplexity("median", median_cell),
    "clean_f1": percent_column(
        "Clean F1", lambda run: f1_cell(run.metrics["entity_counts"], "clean")
    ),
    "f1_under_attack": percent_column("F1 under attack", _f1_under_attack),
    "errors": _count("Errors", Status.ERROR),
    "skipped": _count("Skipped", Status.SKIPPED),
    "untried": Column("Not attacked", _untried),
}
ALWAYS_SHOWN = ("errors", "skipped", "untried")
LEGEND = (
    "Each figure is followed by its count and a 95% interval: Wilson's for rates, and a bootstrap "
    "for the rest. Costs are means over the targets that the victim first got right; edits and "
    "text quality are over the successes. “Not attacked” counts the skipped targets that were "
    "right and on which no edit could be tried. They never count as robust."
)
