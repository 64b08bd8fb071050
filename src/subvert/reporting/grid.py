"""Lay out rows of figures: their names first, then each of ours with the paper's beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from subvert.reporting.cells import Cell, Column
from subvert.reporting.sheet import NOT_RUN, Entry, Sheet

TableJob = Mapping[str, Any]  # of a table or of one row, as workflow/tables/jobs.py writes it
Cells = dict[str, Cell]  # by the column that was computed; empty in a row that was not run

NAME_HEADINGS = {
    **{"data": "Data", "victim": "Victim", "attack": "Attack", "settings": "Settings"},
    **{"proxy": "Proxy", "replay_on": "Replayed on", "length": "Length"},
}
PAPER_LEGEND = "Figures marked “paper” are copied from the paper, and come from its own set-up."


@dataclass(frozen=True)
class Built:
    records: list[dict[str, Any]]  # for Parquet
    sheet: Sheet
    metric_models: Mapping[str, str] = field(default_factory=dict)


def computed_columns(job: TableJob) -> dict[str, str | None]:
    return job.get("computed") or {key: key for key in job["columns"]}


def row_names(rows: Sequence[TableJob]) -> list[dict[str, Any]]:
    """For each row, the names that any row has. Settings that all rows share are left out."""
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


def name_cells(names: Mapping[str, Any]) -> list[str | Entry]:
    blank = {"settings": "unchanged"}
    return [str(name or blank.get(key, "none")) for key, name in names.items()]


def framed(job: TableJob, notes: Sequence[str]) -> list[str]:
    """The table's own note and how it was set up, and then `notes`."""
    return list(dict.fromkeys(filter(None, [job["note"], *job.get("set_up", ()), *notes])))


def lay_out(
    job: TableJob,
    cells: Sequence[Cells],
    columns: Mapping[str, str | None],
    definitions: Mapping[str, Column],
    notes: Sequence[str],
    absent: str = NOT_RUN,
) -> Built:
    """`absent` is shown where a row that the config fills has no cell."""
    runs = job["runs"]
    names = row_names(runs)
    records, rows = [], []
    for run, named, own in zip(runs, names, cells, strict=True):
        record, row = dict(named), name_cells(named)
        for declared, key in columns.items():
            cell, papers = own.get(key or ""), run.get("paper", {}).get(declared)
            beside = ""
            if cell is not None:
                record |= {f"{key}{suffix}": number for suffix, number in cell.numbers.items()}
            if papers is not None:
                column = definitions[declared]
                record[f"{declared}_paper"] = papers / 100 if column.percent else papers
                whose = (
                    "paper" if key in (declared, None) else f"paper's {column.heading.split()[0]}"
                )
                beside = f"{whose}: {papers:,.10g}{'%' * column.percent}"
            row.append(_entry(cell, absent if run.get("filled", True) else NOT_RUN, beside))
        records.append(record | {"filled": run.get("filled", True)})
        rows.append(row)

    name_headings = [NAME_HEADINGS[key] for key in (names[0] if names else ())]
    headings = [
        next(
            (own[key].heading for own in cells if key in own), definitions[key or declared].heading
        )
        for declared, key in columns.items()
    ]
    has_paper = any(run.get("paper") for run in runs)
    sheet = Sheet(
        job["title"],
        name_headings + headings,
        rows,
        len(name_headings),
        framed(job, [*[PAPER_LEGEND] * has_paper, *notes]),
        job.get("label", ""),
        unfilled=sum(not record["filled"] for record in records),
    )
    return Built(records, sheet)


def _entry(cell: Cell | None, absent: str, paper: str) -> Entry:
    if cell is None:
        return Entry(absent, paper=paper)
    figure, _, counts = cell.text.partition(" ")
    return Entry(figure, f"{counts} {cell.detail}".strip(), paper)
