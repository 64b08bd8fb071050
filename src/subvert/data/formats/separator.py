"""Find the separator of a delimited file, and the line on which its table starts.

`csv.Sniffer` does not serve here. It gives up on a title above the header, and it takes the commas
inside sentences for separators, in tab-separated files and in files with one text on each line.
"""

import csv
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from subvert.data.formats.header import find_header
from subvert.data.layout import Layout
from subvert.data.values import look_like_labels

_MARKS = ",;\t|"


class TableStart(NamedTuple):
    separator: str | None  # None if each line is one cell
    line: int  # the index of the header, or of the first row


def table_start(top: Sequence[str], layout: Layout) -> TableStart:
    """Choose the mark that shows known column names, or else the one that splits rows evenly."""
    headers = {
        mark: find_header((next(csv.reader([line], delimiter=mark)) for line in top), layout)
        for mark in _MARKS
    }
    mark = max(headers, key=lambda mark: (headers[mark][0], -headers[mark][1]))
    (known_names, _), line = headers[mark]
    if known_names:
        return TableStart(mark, line)
    lines = [line for line in top if line.strip()]
    shares = {mark: _share_split_evenly(lines, mark) for mark in _MARKS}
    mark = "\t" if shares["\t"] > 0.5 else max(shares, key=shares.__getitem__)
    separator = mark if shares[mark] > 0.5 else mark_beside_a_label(lines)
    return TableStart(separator, _first_row(top, separator))


def _share_split_evenly(lines: Sequence[str], mark: str) -> float:
    """Find the share of rows that the mark splits into the same number of cells."""
    if mark == "\t":  # sentences hold none, and such files often have stray quotes
        return sum("\t" in line.strip() for line in lines) / max(1, len(lines))
    rows = list(csv.reader(lines, delimiter=mark))
    split = [row for row in rows if len(row) > 1]
    is_even = len(set(map(len, split))) == 1
    if not (is_even and any(map(look_like_labels, zip(*split, strict=True)))):
        # A mark with a space after it is punctuation.
        split = [row for row in split if any(cell[:1] not in ("", " ") for cell in row[1:])]
    return max(Counter(map(len, split)).values(), default=0) / max(1, len(rows))


def mark_beside_a_label(lines: Sequence[str]) -> str | None:
    """Find a mark that sets off one word at the start of every line, or at the end of each."""
    texts = [line.strip() for line in lines if line.strip()]
    for mark in _MARKS:
        word, cut = rf'("?)[^\s"{mark}]+\1', regex.escape(mark)
        has_enough_lines = len(texts) >= (1 if mark == "\t" else 2)
        for pattern in (rf"^{word}{cut}\S", rf"\S{cut}{word}$"):
            if has_enough_lines and all(regex.search(pattern, text) for text in texts):
                return mark
    return None


def _first_row(top: Sequence[str], separator: str | None) -> int:
    """Skip any title, which is a line above the rows that has no separator."""
    filled = [index for index, line in enumerate(top) if line.strip(_MARKS + " \r\n")]
    rows = [index for index in filled if not top[index].startswith("sep=")]  # a hint for Excel
    if separator is None:
        return next(iter(rows), 0)
    # A quote may open a text of several lines.
    starts = [index for index in rows if separator in top[index] or top[index].startswith('"')]
    # A spreadsheet pads its title with empty cells, so only an empty row below it gives it away.
    full = next((i for i in starts if separator in top[i].rstrip(separator + "\r\n")), 0)
    return full if full and full - 1 not in filled else next(iter(starts), 0)
