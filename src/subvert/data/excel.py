"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from subvert.data.columns import Chosen, find_header
from subvert.data.table import MAX_FILE_BYTES, Table, too_large
from subvert.errors import InputError, first_line, listing, unknown_name


def read_excel(path: Path, chosen: Chosen, sheet_name: str | None = None) -> Table:
    with closing(_open(path)) as book:
        found = {sheet.title: find_header(_cells(sheet), chosen) for sheet in book.worksheets}
    best = max(sureness for sureness, _ in found.values())
    names = [name for name in found if found[name][0] == best][: None if best[0] else 1]
    if sheet_name is not None:
        names = [name for name in found if name.casefold() == sheet_name.casefold()]
        if not names:
            raise unknown_name("sheet", sheet_name, found)
    if len(names) > 1:
        raise InputError(f"{path} has data on the sheets {listing(names)}. Choose with --subset.")

    def from_header() -> Iterator[list[str]]:
        with closing(_open(path)) as book:
            below_title = islice(_cells(book[names[0]]), found[names[0]][1], None)
            yield from (row for row in below_title if "".join(row).strip())

    header = next(from_header(), [])

    def rows(columns: Sequence[int]) -> Iterator[list[str]]:
        for row in from_header():
            if row != header:
                yield [row[column] if column < len(row) else "" for column in columns]

    return Table(header, rows)


def _open(path: Path) -> Any:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= MAX_FILE_BYTES:
            return load_workbook(path, read_only=True, data_only=True)
    except Exception as error:
        raise InputError(
            f"Cannot read {path}: {first_line(error)}. Save it as .xlsx, with no password."
        ) from error
    raise too_large(path, "unpacks to more than 1 GiB")


def _cells(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs record too few rows
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else unescape(str(cell)) for cell in row]
