"""Build one declared table from saved outcomes and metrics."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert import store
from subvert.tables.columns import ALWAYS_SHOWN, COLUMNS, LEGEND
from subvert.tables.measured import Measured
from subvert.tables.render import Sheet, latex, markdown

_NAME_COLUMNS = {"data": "Data", "victim": "Victim", "attack": "Attack", "proxy": "Proxy"}


def build_table(spec: Mapping[str, Any], parquet: Path, md: Path, tex: Path) -> None:
    """`spec` has a title, a note, column keys, and for each run its names and its files."""
    runs: Sequence[Mapping[str, Any]] = spec["runs"]
    names = [key for key in _NAME_COLUMNS if any(run[key] for run in runs)]
    keys = [*spec["columns"], *ALWAYS_SHOWN]
    notes = [spec["note"], LEGEND] if spec["note"] else [LEGEND]
    records, rows = [], []
    for run in runs:
        measured, caveats = _read_run(run)
        cells = {key: COLUMNS[key](measured) for key in keys}
        numbers = {key + end: n for key, cell in cells.items() for end, n in cell.numbers.items()}
        records.append({**{key: run[key] for key in names}, **numbers})
        rows.append([*(run[key] or "none" for key in names), *(c.text for c in cells.values())])
        notes += [f"{run['attack']} on {run['victim']}: {' '.join(caveats)}"] * bool(caveats)
    headings = [*(_NAME_COLUMNS[key] for key in names), *(c.heading for c in cells.values())]
    sheet = Sheet(spec["title"], headings, rows, len(names), list(dict.fromkeys(notes)))

    table = pa.Table.from_pylist(records)
    # A figure that is undefined in every row is still a column of numbers.
    typed = [f.with_type(pa.float64()) if pa.types.is_null(f.type) else f for f in table.schema]
    about = {"title": sheet.title, "notes": sheet.notes, "metric_models": measured.metric_models}
    store.write_table(parquet, table.cast(pa.schema(typed)), "table", about)
    for path, text in ((md, markdown(sheet)), (tex, latex(sheet))):
        with store.atomic_path(path) as partial:
            partial.write_text(text, encoding="utf-8")


def _read_run(run: Mapping[str, Any]) -> tuple[Measured, list[str]]:
    outcomes = Path(run["outcomes"])
    paths = {metric: Path(path) for metric, path in run["metrics"].items()}
    measured = Measured.read(outcomes, paths)
    attacks = store.read_metadata(outcomes, "outcomes")["attacks"]
    if len(attacks) == 1:
        return measured, [caveat for about in attacks.values() for caveat in about["caveats"]]
    caveats = [f"The worst case over {', '.join(attacks)}, in that order, with all their costs."]
    caveats += [f"({name}) {text}" for name, about in attacks.items() for text in about["caveats"]]
    return measured.worst_case(), caveats
