"""Lay out rows of figures: their names, then each of ours with the paper's next to it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

from subvert.reporting.cells import Cell, Column
from subvert.reporting.sheet import NOT_RUN, Entry, Sheet
from subvert.workflow.tables.significance import LEVEL, MARK, TEST, paired_difference

TableJob = Mapping[str, Any]  # of a table or of one row, as workflow/tables/jobs.py writes it
Cells = dict[str, Cell]  # by the column that was computed; empty in a row that was not run

NAME_HEADINGS = {
    **{"data": "Data", "victim": "Victim", "attack": "Attack", "settings": "Settings"},
    **{"proxy": "Proxy", "replay_on": "Replayed on", "length": "Length"},
}
PAPER_LEGEND = "A column headed “Paper” is copied from the paper, and comes from its own set-up."
_LEAD_LEGEND = f"A figure is bold only if it beats each other one on its victim in {TEST}."
_GROUPED_BY = ("data", "victim")
_IN_THE_TITLE = "test_score"  # of a main table's block, since all its rows have the same


class Targets(NamedTuple):
    """A row's counts, which its figures then need not repeat."""

    sampled: int
    right: int  # before the attack
    broken: int


@dataclass(frozen=True)
class Built:
    records: list[dict[str, Any]]  # for Parquet
    sheet: Sheet
    metric_models: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)  # by the column that was computed


def computed_columns(job: TableJob) -> dict[str, str | None]:
    return job.get("computed") or {key: key for key in job["columns"]}


def block_of(run: TableJob) -> tuple[str, str, int | None]:
    """Identify the runs that may be compared: those on one data set and one set of weights."""
    return run["data"], run["victim"], run.get("training")


def row_names(rows: Sequence[TableJob]) -> list[dict[str, Any]]:
    """Name each row by the keys that any row has. Settings that all rows share are left out."""
    settings = [row.get("settings") or {} for row in rows]
    own = [
        ", ".join(
            f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}"
            for key, value in each.items()
            if len(rows) == 1 or any(other.get(key) != value for other in settings)
        )
        for each in settings
    ]
    named = [{**row, "settings": text or None} for row, text in zip(rows, own, strict=True)]
    keys = [key for key in NAME_HEADINGS if any(row.get(key) for row in named)]
    return [{key: row.get(key) for key in keys} for row in named]


def name_cells(names: Mapping[str, Any], row: TableJob) -> list[str | Entry]:
    shown, blank = (
        {**names, "attack": row.get("title") or row.get("attack")},
        {"settings": "unchanged"},
    )
    if training := row.get("training"):
        shown["victim"] += f" (training {training})"
    return [str(shown[key] or blank.get(key, "none")) for key in names]


def framed(job: TableJob, notes: Sequence[str]) -> list[str]:
    """Put the table's own note and those on its set-up before `notes`."""
    return list(dict.fromkeys(filter(None, [job["note"], *job.get("set_up", ()), *notes])))


def lay_out(
    job: TableJob,
    cells: Sequence[Cells],
    columns: Mapping[str, str | None],
    definitions: Mapping[str, Column],
    notes: Sequence[str],
    absent: str = NOT_RUN,
    targets: Sequence[Targets | None] = (),
    subjects: Sequence[Any] = (),
) -> Built:
    """Arrange the cells as a sheet. `absent` is shown where a filled row has no cell.

    `subjects` has what each row's cells were computed from, for the paired tests.
    """
    runs = job["runs"]
    names, targets = row_names(runs), targets or [None] * len(runs)
    filled = [run.get("filled", True) for run in runs]
    keys = [(is_filled, block_of(run)) for run, is_filled in zip(runs, filled, strict=True)]
    starts = [n for n, key in enumerate(keys) if not n or key != keys[n - 1]]
    groups = [range(*ends) for ends in pairwise([*starts, len(runs)])]

    shown = _name_columns(names, runs, starts)
    titles: list[str] = []
    if job.get("main"):
        (_, data), (_, victims), *shown = shown
        whose = ["" if is_filled else "the paper's " for is_filled in filled]
        titles = [f"{data[n].text}, {whose[n]}{victims[n].text}" for n in starts]
    text_columns, paper_columns, zeros, is_tested = len(shown), [], [], False
    headings: dict[str, str] = {}
    if any(targets):
        shown.append(
            ("Targets", [Entry(f"{t.right} of {t.sampled}" if t else "") for t in targets])
        )
    for declared, key in columns.items():
        ours, column = [own.get(key or "") for own in cells], definitions[key or declared]
        heading = next((cell.heading for cell in ours if cell and cell.heading), column.heading)
        headings |= {key: heading} if key else {}
        papers = [run.get("paper", {}).get(declared) for run in runs]
        has_paper = any(figure is not None for figure in papers)
        figures = [cell and cell.numbers[""] for cell in ours]
        if declared in job.get("hidden", ()):
            continue
        if titles and declared == _IN_THE_TITLE:
            titles = [
                f"{title}. {_stated(heading, ours[n], papers[n])}"
                for title, n in zip(titles, starts, strict=True)
            ]
            continue
        if set(figures) - {None} == {0} and not (has_paper or column.percent):
            zeros.append(heading)
            continue
        entries = [
            _entry(cell, counts) if cell else Entry(absent if is_filled else NOT_RUN)
            for cell, counts, is_filled in zip(ours, targets, filled, strict=True)
        ]
        for group in groups if subjects else ():
            known = {n: figure for n in group if (figure := figures[n]) is not None}
            is_tested |= len(known) > 1 and bool(column.best)
            if (leader := _leader(column, known, subjects)) is not None:
                entries[leader] = replace(entries[leader], best=True)
        shown.append((heading, entries))
        if has_paper:
            theirs = definitions[declared]
            unit = "%" if theirs.percent else ""
            stands_in = key not in (declared, None)
            entries = [Entry("" if f is None else f"{f:,.10g}{unit}") for f in papers]
            paper_columns.append(len(shown))
            heading = f"Paper ({theirs.heading.split()[0]})" if stands_in else "Paper"
            shown.append((heading, entries))

    notes = [PAPER_LEGEND, *notes] if paper_columns else list(notes)
    own = shown[paper_columns[-1] + 1 :] if titles and paper_columns else []
    if own:
        notes.append(f"The paper lacks these columns: {'; '.join(heading for heading, _ in own)}.")
    if is_tested:
        notes.append(_LEAD_LEGEND)
    if zeros:
        notes.append(f"Zero in every row: {', '.join(zeros)}.")
    sheet = Sheet(
        job["title"],
        [heading for heading, _ in shown],
        list(zip(*(entries for _, entries in shown), strict=True)),
        text_columns,
        framed(job, notes),
        job.get("label", ""),
        unfilled=filled.count(False),
        groups=starts,
        paper_columns=paper_columns,
        group_titles=titles,
        own_columns=len(own),
    )
    records = [
        named
        | {key: run[key] for key in ["training"] if key in run}
        | _figures(run, row, columns, definitions)
        | {"filled": is_filled}
        for run, named, row, is_filled in zip(runs, names, cells, filled, strict=True)
    ]
    return Built(records, sheet, headings=headings)


def _name_columns(
    names: Sequence[Mapping[str, Any]], runs: Sequence[TableJob], starts: Sequence[int]
) -> list[tuple[str, list[Entry]]]:
    """Make the columns of names. A group's data set and victim stand in its first row only."""
    rows = [
        dict(zip(n, name_cells(n, run), strict=True)) for n, run in zip(names, runs, strict=True)
    ]
    return [
        (
            NAME_HEADINGS[key],
            [
                Entry(str(row[key]) if n in starts or key not in _GROUPED_BY else "")
                for n, row in enumerate(rows)
            ],
        )
        for key in (names[0] if names else ())
    ]


def _stated(heading: str, cell: Cell | None, papers: float | None) -> str:
    ours = f"{cell.text} {cell.detail}".strip() if cell else NOT_RUN
    return f"{heading}: {ours}" + ("" if papers is None else f"; in the paper, {papers:g}%")


def _figures(
    run: TableJob,
    cells: Cells,
    columns: Mapping[str, str | None],
    definitions: Mapping[str, Column],
) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    for declared, key in columns.items():
        if cell := cells.get(key or ""):
            figures |= {f"{key}{suffix}": number for suffix, number in cell.numbers.items()}
        if (papers := run.get("paper", {}).get(declared)) is not None:
            figures[f"{declared}_paper"] = papers / 100 if definitions[declared].percent else papers
    return figures


def _entry(cell: Cell, targets: Targets | None) -> Entry:
    figure, _, rest = cell.text.partition(" ")
    detail = f"{rest} {cell.detail}".strip()
    if targets and cell.numbers.get("_total") in targets:
        detail = re.sub(r"^\(.*?\) ?", "", detail)
    p = cell.numbers.get("_p")
    mark = MARK if p is not None and p < LEVEL else ""
    return Entry(figure, f"{detail} {mark}".strip())


def _leader(column: Column, figures: Mapping[int, float], subjects: Sequence[Any]) -> int | None:
    """Find the row with the best figure, if it also beats each of the others in a paired test."""
    if not (column.best and column.per_target and len(figures) > 1):
        return None
    sign = 1 if column.best == "highest" else -1
    top, *others = sorted(figures, key=lambda n: -sign * figures[n])
    own = column.per_target(subjects[top])
    leads = (paired_difference(own, column.per_target(subjects[n])) for n in others)
    return top if all(lead and sign * lead.total > 0 and lead.p < LEVEL for lead in leads) else None
