"""Find the header of a sheet or a delimited file, or find that it has none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import regex

from subvert.data.layout import Layout
from subvert.data.names import KNOWN_NAMES, OTHER_NAMES, key
from subvert.data.table import Table, numbered_names, values_by_column
from subvert.data.values import is_number, is_prose, is_sentence, mostly
from subvert.errors import InputError, listing

HEADER_WITHIN_ROWS = 30
# If each value in a column has this many rows on average, a first cell unlike them all is a name.
_ROWS_PER_LABEL = 4
_NUMBERED_NAME = regex.compile(r"(?i)v\d+")  # what R calls columns that have no names

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    is_present: bool  # or else the first row is data, and the names are numbers
    is_sure: bool
    caveats: list[str]

    def table(self, rows: Callable[[Sequence[int]], Iterator[Any]], sample: Sequence[Row]) -> Table:
        """Make a table with this header. `sample` starts with the file's first row."""
        data = [row for row in sample if not self.is_present or row != sample[0]]
        return Table(
            self.names,
            rows,
            top=lambda: data,
            is_named=self.is_present and not _are_numbered(self.names),
            may_be_data=self.is_present and not self.is_sure,
            caveats=self.caveats,
        )


def find_header(rows: Iterable[Row], layout: Layout) -> tuple[tuple[int, bool], int]:
    """Find the first row with the most known column names, and return its score and its index.

    The score is the count of those names, up to two, and whether the row is unlike a title.
    """
    best = (0, False), 0
    if layout.header is False:
        return best
    # A position is not a name: a first row may well hold the label 1.
    known = KNOWN_NAMES | {key(name) for name in layout.columns.values() if not name.isdecimal()}
    above: list[int] = []  # the widths of the rows since the last empty one
    for index, row in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
        names = [key(cell) for cell in row if cell.strip()]
        known_count = min(2, len(known.intersection(names)))
        # One known word under rows of the same shape is more likely a cell than a header.
        if known_count == 1 and sum(width >= len(names) for width in above) > (len(names) == 1):
            known_count = 0
        above = [*above, len(names)] if names else []
        # A lone `Review` may well be a title.
        sureness = known_count, known_count > 0 and (len(names) > 1 or names[0] in OTHER_NAMES)
        if sureness > best[0]:
            best = sureness, index
    return best


def header_of(rows: Sequence[Row], above: Sequence[str], layout: Layout, source: object) -> Header:
    """Decide whether the first of `rows` is a header. The lines `above` it are left out."""
    if not rows:
        return Header([], True, True, [])
    first, caveats = list(rows[0]), left_out_above(above, source)
    is_present, is_sure = layout.header, True
    if is_present is None:
        is_present, is_sure = _is_header(rows, layout, source)
        if not is_sure:
            taken, flag = ("its header", "--no-header") if is_present else ("data", "--header")
            caveats.append(
                f"The first row of {source} ({listing(filter(None, first), 3)}) was taken for "
                f"{taken}. If that is wrong, add {flag}."
            )
    if is_present:
        return Header(first[: _filled_width(first)], True, is_sure, caveats)
    width = min(len(first), max(map(_filled_width, rows)))
    return Header(numbered_names(width), False, is_sure, caveats)


def left_out_above(lines: Sequence[str], source: object) -> list[str]:
    titles = [line.strip() for line in lines if any(map(str.isalnum, line))]
    titles = [title for title in titles if not title.startswith("sep=")]  # a hint for Excel
    if not titles:
        return []
    return [f"The top of {source} was taken for a title, and left out: {listing(titles, 3)}."]


def _is_header(rows: Sequence[Row], layout: Layout, source: object) -> tuple[bool, bool]:
    """Tell whether the first row is the header, and whether that is beyond doubt."""
    first = [cell.strip() for cell in rows[0]]
    names = list(filter(None, first))
    as_pandas_numbers_them = first[-1] and names == list(map(str, range(len(names))))
    if (
        as_pandas_numbers_them
        or _are_numbered(names)
        or len(KNOWN_NAMES.intersection(map(key, names))) > 1
    ):
        return True, True
    columns = values_by_column((row for row in rows if row != rows[0]), len(first))
    looks = {_looks_like(cell, values) for cell, values in zip(first, columns, strict=True) if cell}
    like_header, like_data = "name" in looks, "value" in looks
    if find_header(rows[:1], layout)[0][0]:
        # Names outweigh looks, unless they come again below, as the label `comment` would.
        again = {key(cell) for cell, below in zip(first, columns, strict=True) if cell in below}
        known = KNOWN_NAMES.intersection(map(key, names))
        is_data = bool(again) and known <= again and not like_header
        return not is_data, not again and (like_header or bool(known) or not like_data)
    if len(rows) == 1 and any(map(is_sentence, names)):
        return False, False
    if like_header == like_data:
        raise InputError(
            f"The first row of {source} is {listing(names, 6)}, and none is a usual column name.\n"
            "If these are names of columns, add --header. If they are data, add --no-header."
        )
    return like_header, False


def _are_numbered(names: Sequence[str]) -> bool:
    """Tell whether a program numbered the columns, so that their names say nothing."""
    numbered = sum(_NUMBERED_NAME.fullmatch(name.strip()) is not None for name in names)
    return numbered > 1 and KNOWN_NAMES.isdisjoint(map(key, names))


def _looks_like(cell: str, below: Sequence[str]) -> Literal["name", "value"] | None:
    """Guess whether a cell is the name of the values below it or one of them, if it is clear."""
    if not below:
        return None
    if cell in below:
        return "value"
    if all(map(is_number, below)):
        return "value" if is_number(cell) else "name"
    if mostly(is_prose, below) and len(set(below)) * 2 > len(below):
        if is_sentence(cell):
            return "value"
        return None if is_prose(cell) else "name"
    return "name" if len(set(below)) * _ROWS_PER_LABEL <= len(below) else None


def _filled_width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)
