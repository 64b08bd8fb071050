"""Write texts into an Excel sheet so that each stays plain text."""

import re
from collections.abc import Sequence
from typing import Any

from openpyxl.styles import Alignment, Font

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_CELL_BYTES = 2 * 32_767  # Excel's limit, which it counts in UTF-16
_WIDTHS = {
    "context": 50,
    "text": 70,
    "adversarial_text": 70,
    "corrected_text": 60,
    "label": 26,
    "entity": 24,
}


def fill_sheet(sheet: Any, rows: Sequence[Sequence[str | None]], width: int) -> None:
    for row, values in enumerate(rows, start=1):
        for column, value in enumerate(values, start=1):
            cell = sheet.cell(row, column, value and _cell_text(value))
            if value:
                cell.data_type = "s"  # or one that starts with = would be a formula
            cell.number_format = "@"
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if row == 1:
                cell.font = Font(bold=True)
                sheet.column_dimensions[cell.column_letter].width = _WIDTHS.get(value or "", width)


def _cell_text(text: str) -> str:
    """Keep as much of the text as a cell can hold, with a mark for whatever is left out."""
    text = _NOT_IN_XML.sub("\ufffd", text)
    if len(units := text.encode("utf-16-le")) <= _CELL_BYTES:
        return text
    mark = f" [cut here: the whole text has {len(text):,} characters]"
    return units[: _CELL_BYTES - 2 * len(mark)].decode("utf-16-le", "ignore") + mark
