"""Open a file, a hub data set or rows in memory as a table. Text cells are never parsed."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from subvert.bundled import SAMPLE_FOLDER
from subvert.data.columns import Chosen, key
from subvert.data.conll import looks_like_conll, read_conll
from subvert.data.delimited import has_header, read_delimited
from subvert.data.excel import read_excel
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, Table, lines_of, too_large
from subvert.errors import InputError, first_line, listing, unknown_name
from subvert.settings.experiment import Layout
from subvert.store import check_version, read_stamp

SAMPLE_PREFIX = "sample:"
_BATCH_ROWS = 512
_MOST_LIST_BYTES = 2**27  # such a file is parsed whole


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


@contextmanager
def opened(source: str, split: str, layout: Layout) -> Iterator[Table]:
    """Rows are read inside the block, so it also turns their errors into one line."""
    path = local_path(source)
    try:
        yield _open_file(source, path, layout) if path else _open_hub(source, split, layout)
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {source}: {first_line(error)}") from error


def table_of(data: Any, split: str) -> Table:
    """A DataFrame, a `datasets.Dataset`, or a list of texts, of (text, label) or of dicts."""
    import pandas as pd

    if isinstance(data, Mapping) and hasattr(data, "with_format"):  # a data set's splits
        if split not in data:
            raise unknown_name("split", split, map(str, data))
        data = data[split]
    if hasattr(data, "features") and hasattr(data, "with_format"):
        return _from_dataset(data)
    if not isinstance(data, pd.DataFrame | Mapping):
        data = list(data)
    try:
        frame = pd.DataFrame(data, dtype=object)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"The data is no list of rows: {first_line(error)}") from error
    header = [str(name) for name in frame.columns]
    if list(frame.columns) == list(range(len(header))):
        usual = {1: ["text"], 2: ["text", "label"], 3: ["premise", "hypothesis", "label"]}
        header = usual.get(len(header), header or ["text"])
    frame = frame.where(frame.notna(), None)

    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for row in frame.itertuples(index=False):
            yield [row[i].tolist() if hasattr(row[i], "tolist") else row[i] for i in columns]

    return Table(header, rows)


def _open_file(source: str, path: Path, layout: Layout) -> Table:
    if not path.is_file():
        raise InputError(f"There is no data file {source}.")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"Cannot tell the format of {source}. Use one of {listing(_READERS, 20)}.")
    if not path.stat().st_size:
        raise InputError(f"{source} is empty.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large(source, "is larger than 1 GiB")
    if reader is read_excel:
        return read_excel(path, layout.columns, layout.subset)
    return reader(path, layout.columns)


def _open_hub(source: str, split: str, layout: Layout) -> Table:
    from datasets import load_dataset

    try:
        dataset = load_dataset(source, layout.subset, split=split, revision=layout.revision)
    except Exception as error:
        raise InputError(
            f"{source} is no data file, and did not load as a data set: {first_line(error)}\n"
            "Check the name, and --split and --subset."
        ) from error
    return _from_dataset(dataset)


def _from_dataset(dataset: Any) -> Table:
    def batches(names: list[str]) -> Iterable[pa.Table]:
        return dataset.select_columns(names).with_format("arrow").iter(_BATCH_ROWS)

    return _from_arrow(dataset.features.arrow_schema, batches)


def _read_parquet(path: Path, _: Chosen) -> Table:
    file = pq.ParquetFile(path)
    if file.metadata.num_rows > MAX_FILE_ROWS:
        raise too_large(path, f"has more than {MAX_FILE_ROWS:,} rows")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > 4 * MAX_FILE_BYTES:
        raise too_large(path, "unpacks to more than 4 GiB")
    check_version(path, read_stamp(file.schema_arrow).get("format_version", 0))
    return _from_arrow(file.schema_arrow, lambda names: file.iter_batches(_BATCH_ROWS, None, names))


def _from_arrow(schema: pa.Schema, batches: Callable[[list[str]], Iterable[Any]]) -> Table:
    def rows(columns: Sequence[int]) -> Iterator[Sequence[Any]]:
        names = [schema.names[column] for column in columns]
        for batch in batches(list(dict.fromkeys(names))):
            yield from zip(*(batch.column(name).to_pylist() for name in names), strict=True)

    def label_names(column: int) -> Sequence[str]:
        if b"huggingface" not in (schema.metadata or {}):
            return read_stamp(schema).get("labels", [])
        from datasets import Features

        feature = Features.from_arrow_schema(schema)[schema.names[column]]
        return getattr(getattr(feature, "feature", feature), "names", [])

    return Table(schema.names, rows, label_names)


def _read_json_lines(path: Path, _: Chosen) -> Table:
    def records() -> Iterator[dict[str, tuple[str, Any]]]:
        for number, line in enumerate(lines_of(path), start=1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"Line {number} of {path} is not one JSON object. Put one on each line."
                )
            cells = {key(name): (name, value) for name, value in record.items()}
            if len(cells) < len(record):
                twice = [name for name in record if cells[key(name)][0] != name]
                raise InputError(f"Line {number} of {path} has {listing(twice)} twice. Keep one.")
            yield cells

    header = {column: name for record in records() for column, (name, _) in record.items()}
    keys = list(header)

    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for record in filter(None, records()):
            yield [record.get(keys[column], (None, None))[1] for column in columns]

    return Table(list(header.values()), rows)


def _read_json(path: Path, chosen: Chosen) -> Table:
    """A list of objects, or else one object a line."""
    with path.open(encoding="utf-8-sig") as file:
        if not file.read(1000).lstrip().startswith("["):
            return _read_json_lines(path, chosen)
    if path.stat().st_size > _MOST_LIST_BYTES:
        raise too_large(path, "is a JSON list of more than 128 MiB")
    try:
        return table_of(json.loads(path.read_bytes()), "")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {first_line(error)}") from error


def _read_plain(path: Path, chosen: Chosen) -> Table:
    """Both kinds of file go by these names."""
    if looks_like_conll(path):
        return read_conll(path)
    if path.suffix.lower() == ".txt" and not has_header(path, chosen):
        raise InputError(
            f"{path} has neither a header nor a tag on each line. For one text a line, add a first "
            "line that says text."
        )
    return read_delimited(path, chosen)


_READERS: dict[str, Callable[[Path, Chosen], Table]] = {
    ".csv": read_delimited,
    **dict.fromkeys((".tsv", ".txt"), _read_plain),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    ".parquet": _read_parquet,
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    **dict.fromkeys((".conll", ".iob", ".iob2", ".bio"), read_conll),
}
