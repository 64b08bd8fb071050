"""JSON Lines, and JSON lists of objects."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import regex

from subvert.data.data_file import DataFile
from subvert.data.formats.memory import table_of
from subvert.data.names import key
from subvert.data.table import Table, too_large
from subvert.errors import InputError, first_line, listing

_MAX_LIST_BYTES = 2**27  # such a file is parsed whole
_START = 1000  # characters


def looks_like_json(file: DataFile) -> bool:
    return regex.match(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:', file.start(_START)) is not None


def read_json(file: DataFile, *_: object) -> Table:
    """Read a list of objects, or else one object on each line."""
    if not file.start(_START).lstrip().startswith("["):
        return _read_lines(file)
    if file.size > _MAX_LIST_BYTES:
        raise too_large(file, "is a JSON list of more than 128 MiB")
    try:
        return replace(table_of(json.loads(file.start(file.size)), ""), is_limited=True)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {first_line(error)}") from error


def _read_lines(file: DataFile) -> Table:
    def records() -> Iterator[dict[str, tuple[str, Any]]]:
        for number, line in enumerate(file.lines(), start=1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"Line {number} of {file} is not one JSON object. Put one on each line."
                )
            cells = {key(name): (name, value) for name, value in record.items()}
            if len(cells) < len(record):
                twice = [name for name in record if cells[key(name)][0] != name]
                raise InputError(f"Line {number} of {file} has {listing(twice)} twice. Keep one.")
            yield cells

    header = {column: name for record in records() for column, (name, _) in record.items()}
    keys = list(header)

    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for record in filter(None, records()):
            yield [record.get(keys[column], (None, None))[1] for column in columns]

    return Table(list(header.values()), rows)
