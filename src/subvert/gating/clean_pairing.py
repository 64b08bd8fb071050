"""Pair two models' marks on the same clean rows, overall and class by class."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from subvert.gating.pairing import CLEAN, plain_label
from subvert.gating.rules import Results
from subvert.reporting.change import Change
from subvert.tasks.marks import MarkKind

PRECISION = "clean_precision"
CLASS_KINDS = (MarkKind.RECALL, MarkKind.PRECISION)


def overall(marks: pd.DataFrame, kind: MarkKind) -> Results:
    """Select the marks for a figure over all classes, from the rows of the random sample."""
    return _results(marks[(marks["kind"] == kind) & marks["label"].isna() & marks["sampled"]])


def by_class(marks: pd.DataFrame, kind: MarkKind) -> dict[str, Results]:
    groups = marks[marks["kind"] == kind].groupby("label")
    return {str(label): _results(group) for label, group in groups}


def gives_one_answer(marks: pd.DataFrame) -> bool:
    """Say whether a model gives one answer to all targets, though that is wrong for some."""
    targets = marks[marks["kind"] == MarkKind.TARGET]
    return targets["value"].nunique() == 1 and not (targets["correct"] | targets["failed"]).all()


def clean_changes(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, Change]:
    """Compare two models' marks on the same rows: their accuracy, and two taggers' precision."""
    before, after = overall(old, MarkKind.TARGET), overall(new, MarkKind.TARGET)
    changes = {CLEAN: Change.between(before.counted, after.counted, after.rows)}
    rows = _answered_rows(old[old["sampled"]], new[new["sampled"]])
    predicted = overall(old, MarkKind.PRECISION), overall(new, MarkKind.PRECISION)
    if precision := _precision_change(*predicted, rows):
        changes[PRECISION] = precision
    return changes


def precision_changes(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, Change]:
    """Compare the precision of each class that both models predict."""
    before, after = by_class(old, MarkKind.PRECISION), by_class(new, MarkKind.PRECISION)
    rows = _answered_rows(old, new)
    changes = {k: _precision_change(before[k], after[k], rows) for k in after if k in before}
    return {label: change for label, change in changes.items() if change}


def with_names_of(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame | None:
    """Rename the classes of the `old` marks as `new` names them.

    Return None unless both are of the same texts, with the same targets in each class.
    """

    def texts(marks: pd.DataFrame) -> set[tuple[Any, ...]]:
        rows = marks[marks["kind"] == MarkKind.ROW]
        return set(zip(rows["row"], rows["value"], rows["sampled"], strict=True))

    def classes(marks: pd.DataFrame) -> list[tuple[list[tuple[int, int]], str, str]]:
        groups = marks[marks["kind"] == MarkKind.RECALL].groupby("label")
        return sorted(
            (sorted(zip(group["row"], group["token_start"], strict=True)), plain_label(name), name)
            for name, group in groups
        )

    ours, theirs = classes(new), classes(old)
    if texts(new) != texts(old) or [c[0] for c in ours] != [c[0] for c in theirs]:
        return None
    names = {before[-1]: after[-1] for before, after in zip(theirs, ours, strict=True)}
    return old.assign(label=old["label"].map(lambda label: names.get(label, label)))


def _results(marks: pd.DataFrame) -> Results:
    marks = marks.sort_values(["row", "token_start"])
    correct = marks["correct"].to_numpy(bool)
    return Results(marks["row"].to_numpy(), correct, correct, correct | marks["failed"].to_numpy())


def _answered_rows(old: pd.DataFrame, new: pd.DataFrame) -> NDArray[np.int64]:
    return np.setdiff1d(new["row"], np.r_[old["row"][old["failed"]], new["row"][new["failed"]]])


def _precision_change(old: Results, new: Results, rows: NDArray[np.int64]) -> Change | None:
    """Compare the precision on these sorted rows. None if a model predicts nothing in them."""
    counts = []
    for results in (old, new):
        answered = results.where(np.isin(results.rows, rows))
        if not len(answered.rows):
            return None
        index = np.searchsorted(rows, answered.rows)
        right = np.bincount(index, answered.counted, minlength=len(rows))
        counts.append(np.array([right, np.bincount(index, minlength=len(rows))]))
    return Change.in_precision(*counts)
