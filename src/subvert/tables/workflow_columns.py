"""The columns that only the workflow has: of victims, data, replays, pieces and CWBA's failures."""

import pandas as pd

from subvert.records import SEARCH_ENDED, Status
from subvert.tables.cells import Cell, Column, f1_cell, number_cell, percent_column, rate_cell
from subvert.tables.columns import COLUMNS
from subvert.tables.measured import Measured
from subvert.tables.rates import Rate

_LETTERS = 26


def _score(heading: str, accuracy: str, f1: str) -> Column:
    return percent_column(
        heading, lambda run: COLUMNS[f1 if "entity_counts" in run.metrics else accuracy](run)
    )


def _test_score(run: Measured) -> Cell:
    counts = run.metrics["evaluation"]
    if run.facts["task"] == "tagging":
        return f1_cell(counts, "clean")
    return rate_cell(Rate(int(counts["clean_right"].sum()), len(counts)))


def _fact(heading: str, key: str, style: str = ",d") -> Column:
    return Column(heading, lambda run: number_cell(run.facts[key], style))


def _replayed(run: Measured) -> Cell:
    if "replay" not in run.metrics:
        return number_cell(None)
    fooled = run.metrics["replay"]["value"].dropna()
    return rate_cell(Rate(int(fooled.sum()), len(fooled)))


def _pieces(run: Measured) -> tuple[int, int]:
    """Those in the vocabulary, and all the strings of their length."""
    counts, length = run.metrics["pieces"], run.facts["length"]
    return int(counts["count"][counts["length"] == length].sum()), _LETTERS**length


def _diagnostic(run: Measured, key: str) -> pd.Series:
    """Null where the attack did not record it."""
    pairs = run.outcomes.get("diagnostics", [None] * len(run.outcomes))
    return pd.Series([dict(each or ()).get(key) for each in pairs], run.outcomes.index, float)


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


WORKFLOW_COLUMNS = {
    "clean_score": _score("Clean accuracy or F1", "clean_accuracy", "clean_f1"),
    "score_under_attack": _score(
        "Accuracy or F1 under attack", "accuracy_under_attack", "f1_under_attack"
    ),
    "test_score": percent_column("Clean test accuracy or F1", _test_score),
    "replayed_success": percent_column("Replayed examples that fool", _replayed),
    "classes": _fact("Classes", "classes"),
    "train_rows": _fact("Training rows", "train_rows"),
    "test_rows": _fact("Test rows", "test_rows"),
    "mean_words": _fact("Mean words", "mean_words", ".1f"),
    "attachable_pieces": Column("In the vocabulary", lambda r: number_cell(_pieces(r)[0], ",d")),
    "possible_pieces": Column("Possible", lambda run: number_cell(float(_pieces(run)[1]), ",.0f")),
    "piece_share": Column("Ratio", lambda run: number_cell(Rate(*_pieces(run)).value, ".2g")),
    "retokenised_words": percent_column("Changed words that retokenise", _retokenised),
    "failed_to_optimise": _failures("Failures: not optimised", "optimising"),
    "failed_by_retokenising": _failures("Failures: retokenised", "retokenising"),
    "failed_at_budget": _failures("Failures: budget or constraint", "budget"),
}
