"""Read a source into columns of Python values. Text cells are never parsed."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from subvert.bundled import SAMPLE_FOLDER
from subvert.errors import InputError, first_line, listing, unknown_name
from subvert.records import Task
from subvert.settings.experiment import Layout
from subvert.store import read_stamp

MAX_FILE_BYTES = 2**30
SAMPLE_PREFIX = "sample:"
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 30

# In order of precedence: tagging files often carry a `text` column too.
LAYOUTS = {
    Task.TAGGING: ("tokens", "tags"),
    Task.PAIR: ("premise", "hypothesis", "label"),
    Task.TEXT: ("text", "label"),
}
_ALIASES = {"sentence": "text", "ner_tags": "tags"}
_Chosen = Mapping[Any, str]  # the source's own name for a standard column


@dataclass
class Columns:
    """The columns of one layout, under their standard names."""

    task: Task
    values: dict[str, list[Any]]
    label_names: list[str] = field(default_factory=list)  # where the source declares them


def local_path(source: str) -> Path | None:
    """The file that a source names, whether or not it exists; None for a hub data set."""
    if source.startswith(SAMPLE_PREFIX):
        name = source.removeprefix(SAMPLE_PREFIX)
        known = sorted(f"{p.parent.name}/{p.stem}" for p in SAMPLE_FOLDER.glob("*/*.parquet"))
        if name not in known:
            raise unknown_name("sample", name, known)
        return SAMPLE_FOLDER / f"{name}.parquet"
    path = Path(source).expanduser()
    return path if path.suffix.lower() in _READERS or path.is_file() else None


def read_columns(source: str, split: str, layout: Layout | None = None) -> Columns:
    layout, path = layout or Layout(), local_path(source)
    columns = _read_file(source, path, layout.columns) if path else _read_hub(source, split, layout)
    columns.label_names = list(layout.label_names) or columns.label_names
    return columns


def _read_file(source: str, path: Path, chosen: _Chosen) -> Columns:
    if not path.is_file():
        raise InputError(f"There is no data file {source}.")
    if path.suffix.lower() not in _READERS:
        raise InputError(f"Cannot tell the format of {source}. Use one of {listing(_READERS)}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{source} is larger than 1 GiB. Pass a sample of its rows.")
    try:
        return _READERS[path.suffix.lower()](path, chosen)
    except UnicodeDecodeError as error:
        raise InputError(f"{source} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {source}: {first_line(error)}") from error


def _standard_names(header: Iterable[str], chosen: _Chosen) -> list[str]:
    # A column whose standard name went to another is set aside.
    renamed = {name: f"unused {name}" for name in chosen}
    renamed |= {own.strip().lower(): name for name, own in chosen.items()}
    names = [renamed.get(name, name) for name in (name.strip().lower() for name in header)]
    return [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]


def _task_of(header: Iterable[str], chosen: _Chosen) -> Task | None:
    names = set(_standard_names(header, chosen))
    return next((task for task, needed in LAYOUTS.items() if names.issuperset(needed)), None)


def _find_layout(
    header: Sequence[str], source: object, chosen: _Chosen
) -> tuple[Task, dict[str, int]]:
    """The task, and the index in `header` of each column that it needs."""
    found = {name.strip().lower() for name in header}
    if absent := [own for own in chosen.values() if own.strip().lower() not in found]:
        raise InputError(f"{source} has no column {listing(absent)}; it has {listing(header)}.")
    names = _standard_names(header, chosen)
    task = _task_of(header, chosen)
    if task is None:
        nearest = min(reversed(LAYOUTS.values()), key=lambda needed: len(set(needed) - set(names)))
        raise InputError(
            f"{source} has no column {listing(n for n in nearest if n not in names)}; it has "
            f"{listing(header)}. Name them text and label; premise, hypothesis and label; or "
            "tokens and tags."
        )
    if repeated := [name for name in LAYOUTS[task] if names.count(name) > 1]:
        raise InputError(f"{source} has more than one column {listing(repeated)}. Rename one.")
    return task, {name: names.index(name) for name in LAYOUTS[task]}


def _from_arrow(table: pa.Table, source: object, chosen: _Chosen) -> Columns:
    task, indices = _find_layout(table.column_names, source, chosen)
    columns = Columns(task, {name: table.column(i).to_pylist() for name, i in indices.items()})
    columns.label_names = read_stamp(table.schema).get("labels", [])
    if b"huggingface" in (table.schema.metadata or {}):
        from datasets import Features

        label_column = table.column_names[indices[LAYOUTS[task][-1]]]
        feature = Features.from_arrow_schema(table.schema)[label_column]
        columns.label_names = list(getattr(getattr(feature, "feature", feature), "names", []))
    return columns


def _read_parquet(path: Path, chosen: _Chosen) -> Columns:
    return _from_arrow(pq.read_table(path), path, chosen)


def _read_hub(source: str, split: str, layout: Layout) -> Columns:
    from datasets import load_dataset

    try:
        dataset = load_dataset(source, layout.subset, split=split, revision=layout.revision)
    except Exception as error:
        raise InputError(
            f"{source} is no data file, and did not load as a data set: {first_line(error)}"
        ) from error
    return _from_arrow(dataset.data.table, source, layout.columns)


def _read_json_lines(path: Path, chosen: _Chosen) -> Columns:
    records = []
    header: dict[str, str] = {}  # a spelling of each column
    # Not splitlines(): a JSON string may hold a raw U+2028.
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"Line {number} of {path} is not one JSON object.")
        task_names = _standard_names(record, chosen)
        if len(set(task_names)) < len(task_names):
            _find_layout(list(record), f"Line {number} of {path}", chosen)
        header.update(zip(task_names, record, strict=True))
        records.append(dict(zip(task_names, record.values(), strict=True)))
    task, names = _find_layout(list(header.values()), path, chosen)
    return Columns(task, {name: [record.get(name) for record in records] for name in names})


def _read_delimited(path: Path, chosen: _Chosen) -> Columns:
    with path.open(encoding="utf-8-sig", newline="") as file:
        content = file.read()
    csv.field_size_limit(MAX_FILE_BYTES)
    separator, title_rows = _find_header(content, chosen)
    # Tab-separated files often hold quotes as plain text; then strict parsing fails.
    quotings: list[Any] = [csv.QUOTE_MINIMAL, *[csv.QUOTE_NONE] * (separator == "\t")]
    for quoting in quotings:
        reader = csv.reader(
            io.StringIO(content, newline=""), delimiter=separator, quoting=quoting, strict=True
        )
        try:
            rows = [(reader.line_num, row) for row in reader][title_rows:]
            break
        except csv.Error as error:
            problem = f"Line {reader.line_num} of {path} has unbalanced quotes ({error})."
    else:
        raise InputError(problem)
    header = rows[0][1] if rows else []
    task, indices = _find_layout(header, path, chosen)
    values: dict[str, list[Any]] = {name: [] for name in indices}
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    for line, row in rows[1:]:
        if row == header or not "".join(row).strip():
            continue
        if len(row) <= max(indices.values()) or "".join(row[width:]).strip():
            raise InputError(
                f"Line {line} of {path} has {len(row)} cells and the header has {width}. "
                f"Fill it in or remove it, and put quotes round any text that holds {separator!r}."
            )
        for name, index in indices.items():
            values[name].append(row[index])
    return Columns(task, values)


def _find_header(content: str, chosen: _Chosen) -> tuple[str, int]:
    """The separator and the count of rows above the header: the first row to name a layout."""
    top = content[:1_000_000]
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(top, newline=""), delimiter=separator)
        for index, row in enumerate(islice(rows, _HEADER_WITHIN_ROWS)):
            if _task_of(row, chosen):
                return separator, index
    # No header: choose what makes the error list the first row's cells.
    return max(_SEPARATORS, key=top.partition("\n")[0].count), 0


_READERS: dict[str, Callable[[Path, _Chosen], Columns]] = {
    ".parquet": _read_parquet,
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
}
