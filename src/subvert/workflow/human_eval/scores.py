"""The papers' columns from people's ratings, and how far the raters agree."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein

from subvert.reporting.cells import Cell, Column, mean_cell, number_cell, percent_column
from subvert.reporting.columns import run_columns
from subvert.reporting.measured import Measured
from subvert.reporting.sheet import NOT_RUN
from subvert.workflow.human_eval.items import ORIGINAL
from subvert.workflow.human_eval.ratings import read_ratings
from subvert.workflow.tables.grid import Built, Cells, TableJob, computed_columns, lay_out

AWAITED = "awaits ratings"
_LEGEND = (
    "Each figure is a mean over texts, or over changed words, of their raters' mean, with a 95% "
    "bootstrap interval. Agreement is Krippendorff's alpha. A row with no attack is of originals."
)
_MODEL_LEGEND = (
    "A column headed “Model” is no person's: a model that took no part in the attack read the "
    "label of each success, and of its original."
)


class Rated(NamedTuple):
    own: pd.DataFrame  # the ratings of a row's texts
    originals: pd.DataFrame  # those of its data set's original texts


def reader_table(job: TableJob) -> Built:
    """Build a table of people's ratings, beside any metric's columns, such as a model reader's."""
    ratings, strays = pd.DataFrame(columns=["data", "source"]), dict[str, int]()
    if job["key"]:
        ratings, strays = read_ratings([Path(file) for file in job["ratings"]], Path(job["key"]))
    columns, definitions = computed_columns(job), run_columns() | READER_COLUMNS
    of_metrics = [key for key in columns.values() if key and key not in READER_COLUMNS]
    cells: list[Cells] = []
    for run in job["runs"]:
        of_data = ratings[ratings["data"] == run["data"]]
        own, originals = (
            of_data[of_data["source"] == s] for s in (run["source"] or ORIGINAL, ORIGINAL)
        )
        keys = [
            k for k in READER_COLUMNS if k in columns.values() and run["filled"] and not own.empty
        ]
        cells.append({key: READER_COLUMNS[key](Rated(own, originals)) for key in keys})
        for key in of_metrics if run["filled"] else ():
            cells[-1][key] = _of_metric(definitions[key], run)
    if not job["key"]:
        notes = ["No person has read these texts."]
    elif ratings.empty:
        notes = [
            f"This table awaits ratings: no person has read its texts. Hand out the files in "
            f"{job['sheets']}, put the filled ones in {job['folder']}, and run the workflow again."
        ]
    else:
        notes = [f"Raters: {ratings['rater'].nunique()}. Ratings: {len(ratings)}. {_LEGEND}"]
    notes += [
        f"Left out: {count} ratings in {file}, of texts that this table does not have."
        for file, count in strays.items()
    ]
    if of_metrics:
        notes.append(_MODEL_LEGEND)
    return lay_out(job, cells, columns, definitions, notes, AWAITED if job["key"] else NOT_RUN)


def _of_metric(column: Column, run: TableJob) -> Cell:
    if not run["outcomes"]:
        return number_cell(None)
    metrics = {name: Path(path) for name, path in run["metrics"].items()}
    return column(Measured.read(Path(run["outcomes"]), metrics))


def repairs(original: str, shown: str, corrected: str) -> Iterator[tuple[bool, bool]]:
    """For each word that the attack changed, yield whether the rater touched it and restored it."""
    before, after, mended = (
        text.casefold().split() for text in (original, shown, corrected or shown)
    )
    untouched, restored = _kept(after, mended), _kept(before, mended)
    for op in Levenshtein.opcodes(before, after):
        old, new = range(op.src_start, op.src_end), range(op.dest_start, op.dest_end)
        if op.tag == "replace":
            yield from ((j not in untouched, i in restored) for i, j in zip(old, new, strict=True))
        elif op.tag == "insert":
            yield from ((j not in untouched,) * 2 for j in new)
        elif op.tag == "delete":
            yield from ((i in restored,) * 2 for i in old)


def alpha(units: Iterable[Sequence[object]], nominal: bool) -> float | None:
    """Compute Krippendorff's alpha. Returns None if no unit has two values, or all values agree."""
    paired = [pd.Series(unit) for unit in units if len(unit) > 1]

    def disagreement(values: pd.Series) -> float:
        """Sum the distances over ordered pairs, and divide by one less than the count."""
        if nominal:
            return float(len(values) ** 2 - (values.value_counts() ** 2).sum()) / (len(values) - 1)
        return float(2 * len(values) * np.var(values.to_numpy(float), ddof=1))

    expected = disagreement(pd.concat(paired)) if paired else 0
    return 1 - sum(map(disagreement, paired)) / expected if expected else None


def _kept(words: Sequence[str], others: Sequence[str]) -> set[int]:
    blocks = Levenshtein.opcodes(words, others).as_matching_blocks()
    return {index for block in blocks for index in range(block.a, block.a + block.size)}


def _accuracy(ratings: pd.DataFrame) -> Cell:
    given = ratings.dropna(subset="answer")
    return mean_cell((given["answer"] == given["label"]).groupby(given["item"]).mean(), ".1%")


def _repaired(how: str, rated: Rated) -> Cell:
    texts = rated.own[["item", "original", "text", "corrected_text"]].itertuples(index=False)
    words = pd.DataFrame(
        [(item, n, *repair) for item, *rest in texts for n, repair in enumerate(repairs(*rest))],
        columns=["item", "word", "touched", "restored"],
    )
    return mean_cell(words.groupby(["item", "word"])[how].mean(), ".1%")


def _agreement(column: str, rated: Rated) -> Cell:
    units = [list(unit) for _, unit in rated.own.dropna(subset=column).groupby("item")[column]]
    cell = number_cell(alpha(units, nominal=column == "answer"), ".2f")
    count = sum(len(unit) > 1 for unit in units)
    return cell._replace(numbers={**cell.numbers, "_total": count}, detail=f"(n={count})")


def _fluency(ratings: pd.DataFrame) -> Cell:
    return mean_cell(ratings["fluency"].astype(float).groupby(ratings["item"]).mean(), ".2f")


# A column's source is the question that raters must answer for it.
READER_COLUMNS = {
    "original_accuracy": percent_column(
        "Accuracy on originals", lambda r: _accuracy(r.originals), "label"
    ),
    "reader_accuracy": percent_column("Readers' accuracy", lambda r: _accuracy(r.own), "label"),
    "identification": percent_column(
        "Identification", partial(_repaired, "touched"), "corrected_text"
    ),
    "correction": percent_column("Correction", partial(_repaired, "restored"), "corrected_text"),
    "fluency": Column("Grammar and fluency", lambda r: _fluency(r.own), source="fluency"),
    "label_agreement": Column("Agreement on labels", partial(_agreement, "answer"), source="label"),
    "fluency_agreement": Column(
        "Agreement on fluency", partial(_agreement, "fluency"), source="fluency"
    ),
}
