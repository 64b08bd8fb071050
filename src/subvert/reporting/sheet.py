"""A table as it is shown. Its Parquet file keeps a copy, from which the report is made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import regex
from pydantic import TypeAdapter

from subvert.storage import store

NOT_RUN = "not run"


@dataclass(frozen=True)
class Entry:
    text: str
    detail: str = ""  # the interval, any test, and a count that its row does not give
    marks: Sequence[tuple[int, int]] = ()  # spans of the text that were edited
    best: bool = False

    def parts(self) -> Iterator[tuple[str, bool]]:
        """Put the text on one line, and yield its stretches with whether each is marked."""
        cursor = 0
        for start, end in (*self.marks, (len(self.text),) * 2):
            if plain := self.text[cursor:start]:
                yield regex.sub(r"[\s\x1c-\x1f]+", " ", plain), False
            if marked := self.text[start:end]:
                yield regex.sub(r"[\s\x1c-\x1f]", "␣", marked), True
            cursor = end


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Entry]]
    text_columns: int  # how many come before the numbers, which are right-aligned
    notes: Sequence[str]
    label: str = ""  # what kind of run this is
    unfilled: int = 0  # rows at the end that hold only the paper's figures
    running_text: bool = False  # the last column holds sentences
    groups: Sequence[int] = ()  # the rows at which another data set or victim starts
    paper_columns: Sequence[int] = ()  # the columns that hold figures copied from a paper
    group_titles: Sequence[str] = ()  # one for each of `groups`, in place of columns of names
    own_columns: int = 0  # how many at the end are set apart, since the paper lacks them

    @property
    def blocks(self) -> list[range]:
        """List the rows of each group."""
        return [range(*ends) for ends in pairwise([*(self.groups or [0]), len(self.rows)])]

    @property
    def titles(self) -> dict[int, str]:
        """Map the first row of each titled group to its title."""
        return dict(zip(self.groups, self.group_titles, strict=False))

    @property
    def entries(self) -> list[list[Entry]]:
        return [[Entry(c) if isinstance(c, str) else c for c in row] for row in self.rows]


def save(path: Path, records: Sequence[Mapping[str, Any]], sheet: Sheet, **about: Any) -> None:
    keys = dict.fromkeys(key for record in records for key in record)
    table = pa.table({key: [record.get(key) for record in records] for key in keys})
    # A figure that is undefined in every row is still a column of numbers.
    typed = [f.with_type(pa.float64()) if pa.types.is_null(f.type) else f for f in table.schema]
    about |= {"title": sheet.title, "notes": sheet.notes, "sheet": asdict(sheet)}
    store.write_table(path, table.cast(pa.schema(typed)), "table", about)


def load(path: Path) -> Sheet:
    return TypeAdapter(Sheet).validate_python(store.read_metadata(path, "table")["sheet"])
