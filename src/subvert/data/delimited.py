"""CSV and TSV, with any common separator, and perhaps a title above the header."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from subvert.data.columns import HEADER_WITHIN_ROWS, Chosen, find_header
from subvert.data.table import MAX_LINE_LENGTH, Table, lines_of
from subvert.errors import InputError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def has_header(path: Path, chosen: Chosen) -> bool:
    return _best_header(path, chosen)[0] > 0


def read_delimited(path: Path, chosen: Chosen) -> Table:
    csv.field_size_limit(MAX_LINE_LENGTH)
    _, separator, title_lines = _best_header(path, chosen)
    quoting: Any = csv.QUOTE_MINIMAL
    spaced = False

    def numbered_rows() -> Iterator[tuple[int, list[str]]]:
        lines = islice(lines_of(path), title_lines, None)
        reader = csv.reader(
            lines, delimiter=separator, quoting=quoting, skipinitialspace=spaced, strict=True
        )
        try:
            for row in reader:
                yield title_lines + reader.line_num, row
        except csv.Error as error:
            raise InputError(
                f"Line {title_lines + reader.line_num} of {path} has unbalanced quotes ({error}). "
                "Put quotes round such a text, and double those inside it."
            ) from None

    _, header = next(numbered_rows(), (0, []))
    if len(header) == 1:  # then a comma is text, as a spreadsheet with semicolons saves it
        separator = _NO_SEPARATOR
    elif header and all(name.startswith(" ") for name in header[1:]):
        spaced = True
        _, header = next(numbered_rows())
    if separator in ("\t", _NO_SEPARATOR):  # such files often hold quotes as plain text
        try:
            joined = sum("\n" in "".join(row) for _, row in numbered_rows())
        except InputError:
            quoting = csv.QUOTE_NONE
        else:
            lines = filter(str.strip, islice(lines_of(path), title_lines, None))
            if joined and all(0 < line.count("\t") == len(header) - 1 for line in lines):
                quoting = csv.QUOTE_NONE  # each line is a whole row by itself
    width = max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)

    def rows(columns: Sequence[int]) -> Iterator[list[str]]:
        for line, row in islice(numbered_rows(), 1, None):
            if row == header or not "".join(row).strip(" \t,;" if len(header) == 1 else None):
                continue
            if len(row) <= max(columns) or "".join(row[width:]).strip():
                raise InputError(
                    f"Line {line} of {path} has {len(row)} cells and the header has {width}. Fill "
                    f"it in or remove it, and put quotes round any text that holds {separator!r}."
                )
            yield [row[column] for column in columns]

    return Table(header[:width], rows)


def _best_header(path: Path, chosen: Chosen) -> tuple[int, str, int]:
    """How many known names the header has, its separator, and the count of lines above it."""
    top = list(islice(lines_of(path), HEADER_WITHIN_ROWS))
    found = {
        separator: find_header(
            (next(csv.reader([line], delimiter=separator)) for line in top), chosen
        )
        for separator in _SEPARATORS
    }
    separator = max(found, key=lambda mark: (found[mark][0], -found[mark][1]))
    (names, _), index = found[separator]
    if not names:  # choose what makes the error list the first row's cells
        index = next((number for number, line in enumerate(top) if line.strip()), 0)
        separator = max(_SEPARATORS, key="".join(top[index : index + 1]).count)
    return names, separator, index
