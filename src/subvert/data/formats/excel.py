"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from subvert.data.data_file import DataFile
from subvert.data.formats.header import HEADER_WITHIN_ROWS, find_header, header_of
from subvert.data.layout import Layout
from subvert.data.table import MAX_FILE_BYTES, ROWS_LOOKED_AT, Table, too_large
from subvert.errors import InputError, first_line, listing, unknown_name


def read_excel(file: DataFile, layout: Layout) -> Table:
    with closing(_open(file.path)) as book:
        tops = {s.title: list(islice(_cells(s), HEADER_WITHIN_ROWS)) for s in book.worksheets}
    name, caveats = _sheet(tops, layout, file)
    title_rows = find_header(tops[name], layout)[1]

    def filled_rows() -> Iterator[list[str]]:
        with closing(_open(file.path)) as book:
            below_title = islice(_cells(book[name]), title_rows, None)
            yield from (row for row in below_title if "".join(row).strip())

    sample = list(islice(filled_rows(), ROWS_LOOKED_AT))
    width = max(map(len, sample), default=0)  # a row ends with its last filled cell
    padded = [row + [""] * (width - len(row)) for row in sample]
    titles = [" ".join(row) for row in tops[name][:title_rows]]
    header = header_of(padded, titles, layout, file)

    def rows(columns: Sequence[int]) -> Iterator[list[str | None]]:
        for row in filled_rows():
            if not header.is_present or row != sample[0]:
                yield [row[i] or None if i < len(row) else None for i in columns]

    return replace(header.table(rows, sample), caveats=[*caveats, *header.caveats])


def _sheet(
    tops: dict[str, list[list[str]]], layout: Layout, file: DataFile
) -> tuple[str, list[str]]:
    """Choose the sheet with the clearest header, with a caveat if others hold something too."""
    if layout.subset is not None:
        for name in tops:
            if name.casefold() == layout.subset.casefold():
                return name, []
        raise unknown_name("sheet", layout.subset, tops)
    filled = [name for name, top in tops.items() if any(map(any, top))] or list(tops)[:1]
    sureness = {name: find_header(tops[name], layout)[0] for name in filled}
    best = [name for name in filled if sureness[name] == max(sureness.values())]
    if len(best) != 1:
        raise InputError(f"{file} has data on the sheets {listing(best)}. Choose with --subset.")
    others = [name for name in filled if name not in best]
    caveat = f"The sheet {best[0]!r} was read, and not {listing(others)}. Choose with --subset."
    return best[0], [caveat] if others else []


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
