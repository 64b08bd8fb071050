"""CSV and TSV, with any common separator, with a header or none, and perhaps under a title."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import regex

from subvert.data.data_file import DataFile
from subvert.data.header import HEADER_WITHIN_ROWS, find_header, header_of
from subvert.data.layout import Layout
from subvert.data.table import MAX_LINE_LENGTH, ROWS_LOOKED_AT, Table
from subvert.data.values import look_like_labels
from subvert.errors import InputError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"


def has_columns(file: DataFile, layout: Layout) -> bool:
    """Whether it shows a known name or a separator, and so is more than lines of text."""
    top = _top(file)
    return bool(_named_header(top, layout)) or _separator_in(top) != _NO_SEPARATOR


def read_delimited(file: DataFile, layout: Layout) -> Table:
    top = _top(file)
    separator, title_lines = _named_header(top, layout) or _first_row(top)
    quoting: Any = csv.QUOTE_MINIMAL
    spaced = False

    def numbered_rows() -> Iterator[tuple[int, list[str]]]:
        lines = islice(file.lines(), title_lines, None)
        reader = csv.reader(
            lines, delimiter=separator, quoting=quoting, skipinitialspace=spaced, strict=True
        )
        blank = " \t,;" if separator == _NO_SEPARATOR else None
        try:
            for row in reader:
                if "".join(row).strip(blank):
                    yield title_lines + reader.line_num, row
        except csv.Error as error:
            raise InputError(
                f"Line {title_lines + reader.line_num} of {file} has unbalanced quotes ({error}). "
                "Put quotes round such a text, and double those inside it."
            ) from None

    first = next(csv.reader(top[title_lines:], delimiter=separator), [])
    if len(first) == 1 and separator not in top[title_lines]:
        # Then a comma is text, as a spreadsheet with semicolons saves it.
        separator = _NO_SEPARATOR
        _check_one_column(top[title_lines + 1 :], file)
    spaced = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    if separator in ("\t", _NO_SEPARATOR):  # such files often hold quotes as plain text
        try:
            joined = sum("\n" in "".join(row) for _, row in numbered_rows())
        except InputError:
            quoting = csv.QUOTE_NONE
        else:
            lines = filter(str.strip, islice(file.lines(), title_lines, None))
            if joined and all(
                0 < line.count("\t") == top[title_lines].count("\t") for line in lines
            ):
                quoting = csv.QUOTE_NONE  # each line is a whole row by itself
    sample = [row for _, row in islice(numbered_rows(), ROWS_LOOKED_AT)]
    header = header_of(sample, top[:title_lines], layout, file)
    width, model = len(header.names), "the header" if header.is_present else "the first row"

    def rows(columns: Sequence[int]) -> Iterator[list[str]]:
        needed = max(columns) + 1 if header.is_present else width
        for line, row in numbered_rows():
            if header.is_present and row == sample[0]:  # again, where files were joined
                continue
            if len(row) < needed or "".join(row[width:]).strip():
                raise InputError(
                    f"Line {line} of {file} has {len(row)} cells and {model} has {width}. Fill "
                    f"it in or remove it, and put quotes round any text that holds {separator!r}."
                )
            yield [row[column] for column in columns]

    return header.table(rows, sample)


def _top(file: DataFile) -> list[str]:
    csv.field_size_limit(MAX_LINE_LENGTH + 2)
    return list(islice(file.lines(), HEADER_WITHIN_ROWS))


def _named_header(top: Sequence[str], layout: Layout) -> tuple[str, int] | None:
    """The separator of a line with known names, and the count of lines above it."""
    found = {
        mark: find_header((next(csv.reader([line], delimiter=mark)) for line in top), layout)
        for mark in _SEPARATORS
    }
    separator = max(found, key=lambda mark: (found[mark][0], -found[mark][1]))
    (names, _), index = found[separator]
    return (separator, index) if names else None


def _first_row(top: Sequence[str]) -> tuple[str, int]:
    """The same where no name is known. A line with no separator above the rows is a title."""
    separator = _separator_in(top)
    filled = [index for index, line in enumerate(top) if line.strip(_SEPARATORS + " \r\n")]
    rows = [i for i in filled if not top[i].startswith("sep=")]
    # A quote may open a text of several lines.
    starts = [i for i in rows if separator in top[i] or top[i].startswith('"')]
    if separator == _NO_SEPARATOR:
        return separator, next(iter(rows), 0)
    # A spreadsheet pads its title with empty cells, so only an empty row below it gives it away.
    full = next((i for i in starts if separator in top[i].rstrip(separator + "\r\n")), 0)
    return separator, full if full and full - 1 not in filled else next(iter(starts), 0)


def _separator_in(top: Sequence[str]) -> str:
    """The mark that cuts most rows into the same number of cells. In prose a space follows it."""
    lines = [line for line in top if line.strip()]
    if 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        return "\t"
    shares = {}
    for mark in _SEPARATORS:
        rows = [row for row in csv.reader(lines, delimiter=mark) if len(row) > 1]
        total = sum(1 for _ in csv.reader(lines, delimiter=mark))
        tight = [row for row in rows if any(cell[:1] not in ("", " ") for cell in row[1:])]
        if len(set(map(len, rows))) == 1 and any(map(look_like_labels, zip(*rows, strict=True))):
            tight = rows
        commonest = max(Counter(map(len, tight)).values(), default=0)
        shares[mark] = commonest / max(1, total)
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > 0.5 else _mark_beside_a_label(lines) or _NO_SEPARATOR


def _mark_beside_a_label(lines: Sequence[str]) -> str | None:
    """One that sets off a single word at the start of every line, or at the end of every line."""
    texts = [line.strip() for line in lines if line.strip()]
    for mark in _SEPARATORS:
        word, cut = rf'("?)[^\s"{mark}]+\1', regex.escape(mark)
        for pattern in (rf"^{word}{cut}\S", rf"\S{cut}{word}$"):
            enough = len(texts) > (mark != "\t")
            if enough and all(regex.search(pattern, text) for text in texts):
                return mark
    return None


def _check_one_column(lines: Sequence[str], file: DataFile) -> None:
    if mark := _mark_beside_a_label(lines):
        raise InputError(
            f"The first line of {file} has one cell, and {mark!r} sets off a word, such as a "
            "label, in every line below it.\nName every column in the first line or, if it is only "
            "a name, remove it. If each line is one text, put quotes round it."
        )
