"""The columns that only the workflow has: of victims, data, replays, pieces and CWBA's failures."""

from collections.abc import Callable

import pandas as pd

from subvert.metrics.base import Best
from subvert.records import SEARCH_ENDED, Status, Task
from subvert.reporting.cells import (
    Cell,
    Column,
    by_target,
    f1_cell,
    number_cell,
    over_first_right,
    percent_column,
    rate_cell,
)
from subvert.reporting.columns import mean_column, run_columns
from subvert.reporting.measured import Measured
from subvert.reporting.rates import Rate, first_right
from subvert.tasks.catalogue import ROWS
from subvert.tasks.tagging.rows import ENTITY_COUNTS

_LETTERS = 26
_SIMILAR = 0.7  # the least that T-PGD's authors count as a success on SST-2
SOURCES_WITHOUT_ATTACK = ("evaluation", "pieces")


def _score(heading: str, accuracy: str, f1: str, best: Best = None) -> Column:
    def of_task(run: Measured) -> Column:
        return run_columns()[f1 if ENTITY_COUNTS in run.metrics else accuracy]

    def per_target(run: Measured) -> pd.Series:
        values = of_task(run).per_target
        assert values is not None
        return values(run)

    tested = per_target if best else None
    return percent_column(
        heading, lambda run: of_task(run)(run), ENTITY_COUNTS, best=best, per_target=tested
    )


def _test_score(run: Measured) -> Cell:
    counts = run.metrics["evaluation"]
    if run.facts and ENTITY_COUNTS in ROWS[run.facts.task].counts:
        return f1_cell(counts, "clean")
    return rate_cell(Rate(int(counts["clean_right"].sum()), len(counts)))


def _fact(heading: str, key: str, style: str = ",d") -> Column:
    return Column(
        heading, lambda run: number_cell(getattr(run.facts, key), style), source="evaluation"
    )


def _replayed(run: Measured) -> Cell:
    if "replay" not in run.metrics:
        return number_cell(None)
    fooled = run.metrics["replay"]["value"].dropna()
    return rate_cell(Rate(int(fooled.sum()), len(fooled)))


def _pieces(heading: str, figure: Callable[[Rate], float | None], style: str) -> Column:
    """Make a column from the share of all strings of a length that are in the vocabulary."""

    def compute(run: Measured) -> Cell:
        counts, length = run.metrics["pieces"], run.piece_length or 0
        found = int(counts["count"][counts["length"] == length].sum())
        return number_cell(figure(Rate(found, _LETTERS**length)), style)

    return Column(heading, compute, source="pieces")


def _diagnostic(run: Measured, key: str) -> pd.Series:
    """Read one diagnostic of each outcome. It is null where the attack did not record it."""
    pairs = run.outcomes.get("diagnostics", [None] * len(run.outcomes))
    return pd.Series([dict(each or ()).get(key) for each in pairs], run.outcomes.index, float)


def _counted_queries(run: Measured) -> pd.Series:
    """Count queries as CWBA's authors do: for sentences, only the samples of the last round."""
    right = first_right(run.outcomes)
    samples = _diagnostic(run, "last_round_samples")[right.index]
    return by_target(right, samples.where(right["token_start"].isna()).fillna(right["queries"]))


def _queries_of_successes(run: Measured) -> pd.Series:
    successes = run.outcomes[run.outcomes["status"] == Status.SUCCESS.value]
    return by_target(successes, successes["queries"])


def _similar_success(metric: str) -> Column:
    """Make a column of the successes that reach a similarity, the same for all attacks."""

    def compute(run: Measured) -> Cell:
        count = int((run.metrics[metric]["value"] >= _SIMILAR).sum())
        return rate_cell(Rate(count, len(first_right(run.outcomes))))

    def named(run: Measured) -> str:
        return f"Success at {run.model_name(metric)} similarity ≥ {_SIMILAR}"

    def per_target(run: Measured) -> pd.Series:
        values = run.metrics[metric]
        return over_first_right(by_target(values, values["value"] >= _SIMILAR), run.outcomes)

    heading = f"Success at similarity ≥ {_SIMILAR}"
    return Column(heading, compute, True, named, metric, "highest", per_target)


def _retokenised(run: Measured) -> Cell:
    succeeded = run.outcomes["status"] == Status.SUCCESS.value
    keys = ("retokenised_words", "changed_words")
    return rate_cell(Rate(*(int(_diagnostic(run, key)[succeeded].sum()) for key in keys)))


def _failures(heading: str, cause: str) -> Column:
    def compute(run: Measured) -> Cell:
        causes = _diagnostic(run, "fooled_as_pieces").map({0: "optimising", 1: "retokenising"})
        cut_short = run.outcomes["reason"].fillna(SEARCH_ENDED) != SEARCH_ENDED
        causes = causes.astype(object).mask(cut_short, "budget")
        known = causes[run.outcomes["status"] == Status.FAILED.value].dropna()
        return rate_cell(Rate(int((known == cause).sum()), len(known)))

    return percent_column(heading, compute)


_OWN = {
    "clean_score": _score("Clean accuracy or F1", "clean_accuracy", "clean_f1"),
    "score_under_attack": _score(
        "Accuracy or F1 under attack", "accuracy_under_attack", "f1_under_attack", "lowest"
    ),
    "test_score": percent_column("Clean test accuracy or F1", _test_score, "evaluation"),
    "replayed_success": percent_column("Replayed examples that fool", _replayed, "replay"),
    "counted_queries": mean_column("Queries, as counted", _counted_queries, "lowest"),
    "queries_of_successes": mean_column("Queries a success", _queries_of_successes, "lowest"),
    "similar_success": _similar_success("similarity"),
    "use_similar_success": _similar_success("use"),
    "classes": _fact("Classes", "classes"),
    "train_rows": _fact("Training rows", "train_rows"),
    "test_rows": _fact("Test rows", "test_rows"),
    "mean_words": _fact("Mean words", "mean_words", ".1f"),
    "attachable_pieces": _pieces("In the vocabulary", lambda rate: rate.count, ",d"),
    "possible_pieces": _pieces("Possible", lambda rate: float(rate.total), ",.0f"),
    "piece_share": _pieces("Ratio", lambda rate: rate.value, ".2g"),
    "retokenised_words": percent_column("Changed words that retokenise", _retokenised),
    "failed_to_optimise": _failures("Failures: not optimised", "optimising"),
    "failed_by_retokenising": _failures("Failures: retokenised", "retokenising"),
    "failed_at_budget": _failures("Failures: budget or constraint", "budget"),
}


def table_columns() -> dict[str, Column]:
    return run_columns() | _OWN


def source_of(column: str, task: Task) -> str | None:
    """Name the file that a column needs beside the outcomes, if this task has it."""
    source = getattr(table_columns().get(column), "source", None)
    return None if source == ENTITY_COUNTS and source not in ROWS[task].counts else source
