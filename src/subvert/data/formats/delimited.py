"""CSV and TSV, with any common separator, with a header or none, and perhaps under a title."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import regex

from subvert.data.data_file import DataFile
from subvert.data.formats.header import HEADER_WITHIN_ROWS, Header, header_of
from subvert.data.formats.separator import mark_beside_a_label, table_start
from subvert.data.formulas import ESCAPED_COLUMN, unescaped
from subvert.data.layout import Layout
from subvert.data.names import OTHER_NAMES, key
from subvert.data.table import MAX_LINE_LENGTH, ROWS_LOOKED_AT, Table
from subvert.data.values import is_prose, mostly
from subvert.errors import InputError

_NO_SEPARATOR = "\x1f"  # the csv module needs some character, and no text holds this one
_UNNAMED = regex.compile(r"\s*|Unnamed: \d+")  # the second is what pandas calls such a column
_TEXT_NAMES = frozenset(map(key, ("text", *OTHER_NAMES["text"].split())))


class DelimitedFile:
    """The cells of a delimited file, from its header or first row on."""

    def __init__(self, file: DataFile, layout: Layout) -> None:
        self._file, top = file, _top(file)
        separator, self._start = table_start(top, layout)
        self.title, self.separator = top[: self._start], separator or _NO_SEPARATOR
        first = next(csv.reader(top[self._start :], delimiter=self.separator), [])
        if len(first) == 1 and self.separator not in top[self._start]:
            self.separator = _NO_SEPARATOR  # with one column, a comma is part of the text
            _check_one_column(top[self._start + 1 :], file)
        self._is_spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
        self._quoting: Any = csv.QUOTE_MINIMAL
        if self.separator in ("\t", _NO_SEPARATOR) and self._quotes_are_text():
            self._quoting = csv.QUOTE_NONE

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not empty, with the number of its last line."""
        reader = csv.reader(
            self._lines(),
            delimiter=self.separator,
            quoting=self._quoting,
            skipinitialspace=self._is_spaced,
            strict=True,
        )
        blank = " \t,;" if self.separator == _NO_SEPARATOR else None
        try:
            for row in reader:
                if "".join(row).strip(blank):
                    yield self._start + reader.line_num, row
        except csv.Error as error:
            raise InputError(
                f"Line {self._start + reader.line_num} of {self._file} has unbalanced quotes "
                f"({error}). Put quotes round such a text, and double those inside it."
            ) from None

    def _lines(self) -> Iterator[str]:
        return islice(self._file.lines(), self._start, None)

    def _quotes_are_text(self) -> bool:
        """Tell whether the quotes are unbalanced, or would join lines that are each a whole row."""
        try:
            joined_rows = sum("\n" in "".join(row) for _, row in self.rows())
        except InputError:
            return True
        if not joined_rows:
            return False
        tabs = {line.count("\t") for line in self._lines() if line.strip()}
        return len(tabs) == 1 and tabs != {0}


def has_columns(file: DataFile, layout: Layout) -> bool:
    """Tell whether the file shows a known name or a separator, unlike plain lines of text."""
    return table_start(_top(file), layout).separator is not None


def read_delimited(file: DataFile, layout: Layout) -> Table:
    cells = DelimitedFile(file, layout)
    sample = [row for _, row in islice(cells.rows(), ROWS_LOOKED_AT)]
    header = header_of(sample, cells.title, layout, file)
    text_spills = _text_may_spill(header, sample)
    if text_spills:
        header = _joining_spills(header, cells, file)
    width = len(header.names)
    # A row's extra cells are a note, and not the rest of a text with a stray separator, if its last
    # named cell holds a value that well-formed rows also have there.
    padded_width = len(sample[0]) if header.is_present and sample else width
    usual_ends = {
        row[width - 1] for row in sample[1:] if len(row) >= width > 0 and _fits(row, width)
    }
    escaped = header.names.index(ESCAPED_COLUMN) if ESCAPED_COLUMN in header.names else None

    def rows(columns: Sequence[int]) -> Iterator[list[str]]:
        needed = max(columns) + 1 if header.is_present else width
        for line, row in cells.rows():
            if header.is_present and row == sample[0]:  # it comes again where files were joined
                continue
            if text_spills and not _fits(row, width):
                last = max(index for index, cell in enumerate(row) if cell)
                row = [*row[: width - 1], cells.separator.join(row[width - 1 : last + 1])]
            has_note = width < len(row) <= padded_width and row[width - 1] in usual_ends
            if len(row) < needed or not (has_note or _fits(row, width)):
                first = "the header" if header.is_present else "the first row"
                raise InputError(
                    f"Line {line} of {file} has {len(row)} cells and {first} has {width}. Fill it "
                    "in or remove it, and put quotes round any text that holds "
                    f"{cells.separator!r}."
                )
            if escaped is not None and row[escaped : escaped + 1] == ["1"]:
                row = unescaped(row)
            yield [row[column] for column in columns]

    return header.table(rows, sample)


def _top(file: DataFile) -> list[str]:
    csv.field_size_limit(MAX_LINE_LENGTH + 2)
    return list(islice(file.lines(), HEADER_WITHIN_ROWS))


def _fits(row: Sequence[str], width: int) -> bool:
    return not "".join(row[width:]).strip()


def _named_width(names: Sequence[str]) -> int:
    return max((i + 1 for i, name in enumerate(names) if not _UNNAMED.fullmatch(name)), default=0)


def _text_may_spill(header: Header, sample: Sequence[Sequence[str]]) -> bool:
    """Tell whether the last named column holds the texts, and unnamed columns follow it.

    That is what a spreadsheet saves after it has split badly quoted texts at their commas.
    """
    width = _named_width(header.names)
    if not (header.is_present and width and width < len(sample[0])):
        return False
    if text_columns := [i for i, name in enumerate(header.names) if key(name) in _TEXT_NAMES]:
        return text_columns == [width - 1]
    return mostly(is_prose, [row[width - 1] for row in sample[1:] if len(row) >= width])


def _joining_spills(header: Header, cells: DelimitedFile, file: DataFile) -> Header:
    """Drop the unnamed columns from the header, and add a caveat if any text runs on into them."""
    names = header.names[: _named_width(header.names)]
    lines = [line for line, row in islice(cells.rows(), 1, None) if not _fits(row, len(names))]
    caveats = list(header.caveats)
    if lines:
        caveats.append(
            f"In {len(lines):,} rows of {file}, such as line {lines[0]}, the columns with no name "
            f"were read as the rest of {names[-1]!r}. If they hold something else, name them."
        )
    return replace(header, names=names, caveats=caveats)


def _check_one_column(lines: Sequence[str], file: DataFile) -> None:
    if mark := mark_beside_a_label(lines):
        raise InputError(
            f"The first line of {file} has one cell, and {mark!r} sets off a word, such as a "
            "label, in every line below it.\nName every column in the first line or, if it is only "
            "a name, remove it. If each line is one text, put quotes round it."
        )
