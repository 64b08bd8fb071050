"""A table of examples: texts before and after, with their edits marked."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from subvert.reporting import rates
from subvert.reporting.excerpts import before_and_after, described_label, excerpt
from subvert.reporting.sheet import Entry, Sheet
from subvert.storage.frames import records_of, with_whole_texts
from subvert.workflow.tables.grid import (
    NAME_HEADINGS,
    Built,
    TableJob,
    framed,
    name_cells,
    row_names,
)
from subvert.workflow.tables.runs import caveats, read_run

_KEPT = (
    *("row", "token_start", "token_end", "context", "text", "adversarial_text"),
    *("label", "adversarial_prediction", "edit_distance"),
)
_LEGEND = "Examples are drawn at random from the successes. Changes are marked, and ␣ is a space."


def example_table(job: TableJob) -> Built:
    runs = job["runs"]
    names = row_names(runs)
    records, rows = [], []
    notes = [_LEGEND]
    for run, named in zip(runs, names, strict=True):
        if (drawn := drawn_examples(job, run)).empty:
            notes.append(f"{run['attack']} had no success on {run['victim']}.")
        for outcome in records_of(with_whole_texts(drawn)):
            records.append(named | {key: outcome[key] for key in _KEPT})
            lines = _lines(outcome)
            rows.append([*name_cells(named, run), *lines[0]])
            rows += [[*[""] * len(named), *line] for line in lines[1:]]
    headings = [NAME_HEADINGS[key] for key in (names[0] if names else ())]
    headings += ["Version", "Label", "Text"]
    notes = framed(job, notes + caveats(runs))
    sheet = Sheet(
        job["title"], headings, rows, len(headings), notes, job["label"], running_text=True
    )
    return Built(records, sheet)


def drawn_examples(job: TableJob, run: TableJob) -> pd.DataFrame:
    """Draw some of a run's successes. Their index is their position in the run's file."""
    successes = rates.successes(read_run(run).outcomes)
    return successes.sample(min(job["examples"], len(successes)), random_state=job["seed"])


def _lines(outcome: Mapping[Any, Any]) -> list[list[str | Entry]]:
    before, after = before_and_after(outcome)
    lines: list[list[str | Entry]] = [
        ["original", described_label(outcome), before],
        ["attacked", outcome["adversarial_prediction"], after],
    ]
    if outcome["context"] is not None:
        lines.insert(0, ["context", "", excerpt(outcome["context"], [])])
    return lines
