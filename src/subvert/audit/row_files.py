"""Write exported rows as JSON Lines, Parquet or CSV."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from subvert.data.formulas import ESCAPED_COLUMN, escaped, is_formula
from subvert.errors import InputError
from subvert.operations.terminal import Terminal
from subvert.storage import disk
from subvert.storage.output_folder import in_the_way


def write_rows(rows: pd.DataFrame, out: Path, overwrite: bool) -> None:
    if (write := _WRITERS.get(out.suffix.lower())) is None:
        raise InputError(f"{out.name} must end in {' or '.join(_WRITERS)}.")
    if out.exists() and not overwrite:
        raise in_the_way(out)
    disk.check_writable(out.parent)
    with disk.atomic_path(out) as partial:
        write(rows, partial)


def _write_json_lines(rows: pd.DataFrame, path: Path) -> None:
    rows.to_json(path, orient="records", lines=True, force_ascii=False)


def _write_parquet(rows: pd.DataFrame, path: Path) -> None:
    pd.DataFrame({name: _of_one_type(rows[name]) for name in rows}).to_parquet(path, index=False)


def _of_one_type(column: pd.Series) -> pd.Series:
    """Give a column one type. Parquet holds neither `[0, 4, "PER"]` nor mixed labels."""
    column = column.map(_with_named_spans)
    try:
        pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return column.map(lambda cell: str(_as_csv_cell(cell)), na_action="ignore")
    return column


def _with_named_spans(cell: Any) -> Any:
    if isinstance(cell, list) and cell and isinstance(cell[0], list):
        return [dict(zip(("start", "end", "label"), span, strict=True)) for span in cell]
    return cell


def _write_csv(rows: pd.DataFrame, path: Path) -> None:
    header = escaped(list(rows.columns))
    lines = [list(map(_as_csv_cell, row)) for row in rows.itertuples(index=False)]
    formulas = [any(map(is_formula, line)) for line in lines]
    if any(formulas):
        header.append(ESCAPED_COLUMN)
        lines = [
            [*escaped(line), 1] if has_formula else [*line, 0]
            for line, has_formula in zip(lines, formulas, strict=True)
        ]
        Terminal().note(
            f"In {sum(formulas):,} rows, an apostrophe stops a spreadsheet from running the text "
            f"as a formula. The column {ESCAPED_COLUMN} marks them, and subvert reads them back "
            "as they were. For another program, export .jsonl or .parquet, which need no escapes."
        )
    # Every text is quoted, or a spreadsheet that splits at semicolons could find a formula in it.
    pd.DataFrame(lines, columns=header).to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC)


def _as_csv_cell(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | tuple | dict) else cell


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".csv": _write_csv,
}
