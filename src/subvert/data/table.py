"""What every reader gives, and the limits that all of them keep."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from subvert.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_FILE_ROWS = 5_000_000
MAX_LINE_LENGTH = 2_000_000
MAX_TEXT_LENGTH = 100_000
ROWS_LOOKED_AT = 200  # for a guess about what a file holds


@dataclass(frozen=True)
class Table:
    """Rows are read as they are asked for, so that bad input stops the reading early."""

    header: Sequence[str]
    rows: Callable[[Sequence[int]], Iterator[Sequence[Any]]]  # the cells of those columns
    label_names: Callable[[int], Sequence[str]] = lambda column: ()  # where a source declares them
    top: Callable[[], Iterable[Sequence[Any]]] | None = None  # whole rows, if `rows` may refuse
    is_named: bool = True  # whether the names in `header` are the source's own
    may_be_data: bool = False  # whether the header could be a first row instead
    roles: Mapping[str, int] = field(default_factory=dict)  # where the format settles the columns
    is_limited: bool = True  # whether the limits on a user's file apply
    is_prepared: bool = False  # whether the workflow wrote it, from rows that were checked then
    unconfirmed: frozenset[int] = frozenset()  # rows that an annotator skipped or rejected
    row_files: Sequence[Path] = ()  # where each row has a file of its own
    caveats: Sequence[str] = ()

    def row_name(self, row: int, source: object) -> str:
        """Name a row at the start of an error message."""
        if self.row_files:
            return f"The document {self.row_files[row]}"
        return f"Row {row} of {source} (counted from 0)"

    @cached_property
    def first_values(self) -> list[list[str]]:
        """List each column's values in the first rows, without the empty ones."""
        indices = range(len(self.header))
        return values_by_column(self.top() if self.top else self.rows(indices), len(indices))


def values_by_column(rows: Iterable[Sequence[Any]], width: int) -> list[list[str]]:
    columns: list[list[str]] = [[] for _ in range(width)]
    for row in islice(rows, ROWS_LOOKED_AT):
        for column, cell in zip(columns, row, strict=False):
            if cell is not None and not isinstance(cell, dict) and (value := str(cell).strip()):
                column.append(value)
    return columns


def numbered_names(width: int) -> list[str]:
    return [f"column {number}" for number in range(1, width + 1)]


def too_large(source: object, how: str) -> InputError:
    return InputError(f"{source} {how}, which is the limit. Pass a sample of its rows.")
