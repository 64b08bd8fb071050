"""Parquet files, and the data sets of the `datasets` library."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from subvert.data.data_file import DataFile
from subvert.data.layout import Layout
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, Table, too_large
from subvert.errors import InputError, first_line
from subvert.storage.store import check_version, read_stamp

PREPARED = "examples"  # the kind of file in which the workflow keeps a data set
_BATCH_ROWS = 512


def read_hub(source: str, split: str, layout: Layout) -> Table:
    from datasets import load_dataset

    try:
        dataset = load_dataset(source, layout.subset, split=split, revision=layout.revision)
    except Exception as error:
        raise InputError(
            f"{source} is not a data file, and did not load as a data set: {first_line(error)}\n"
            "Check the name, and --split and --subset."
        ) from error
    table = from_dataset(dataset)
    if dataset.info.builder_name == "text":
        caveat = (
            f"Each line of the text files in {source} is a row, with no label. For a row a file, "
            "put the files in a sub-folder for each label. For lines with labels, name one file."
        )
        return replace(table, caveats=[caveat])
    return table


def from_dataset(dataset: Any) -> Table:
    def batches(names: list[str]) -> Iterable[pa.Table]:
        return dataset.select_columns(names).with_format("arrow").iter(_BATCH_ROWS)

    return replace(_from_arrow(dataset.features.arrow_schema, batches), is_limited=False)


def read_parquet(file: DataFile, *_: object) -> Table:
    """Open a Parquet file. One that the workflow prepared may be as large as a hub data set."""
    parquet = pq.ParquetFile(file.path)
    stamp = read_stamp(parquet.schema_arrow)
    check_version(file.path, stamp.get("format_version", 0))
    table = _from_arrow(
        parquet.schema_arrow, lambda names: parquet.iter_batches(_BATCH_ROWS, None, names)
    )
    if stamp.get("kind") == PREPARED:
        caveats = stamp.get("caveats", [])
        return replace(table, is_limited=False, is_prepared=True, caveats=caveats)
    file.check_size()
    if parquet.metadata.num_rows > MAX_FILE_ROWS:
        raise too_large(file, f"has more than {MAX_FILE_ROWS:,} rows")
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    if sum(group.total_byte_size for group in groups) > 4 * MAX_FILE_BYTES:
        raise too_large(file, "unpacks to more than 4 GiB")
    return table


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

    def top() -> Iterator[list[Any]]:
        plain = [
            index
            for index, field in enumerate(schema)
            if _is_plain(field.type) and schema.names.count(field.name) == 1
        ]
        for row in rows(plain) if plain else ():
            cells = dict(zip(plain, row, strict=True))
            yield [cells.get(index) for index in range(len(schema))]

    return Table(schema.names, rows, label_names, top)


def _is_plain(kind: pa.DataType) -> bool:
    """Tell whether a column may hold texts or labels, and so is worth loading for a guess."""
    kinds = pa.types
    others = (kinds.is_nested, kinds.is_binary, kinds.is_large_binary, kinds.is_temporal)
    return not any(is_other(kind) for is_other in others)
