"""Keep a spreadsheet from running the texts in a CSV file as formulas, and undo that on reading."""

from collections.abc import Sequence
from typing import Any

import regex

from subvert.data.values import is_number

ESCAPED_COLUMN = "apostrophe_added"  # 1 in each row whose cells were escaped, and otherwise 0
_FORMULA = regex.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell)) and not is_number(cell)


def escaped(row: Sequence[Any]) -> list[Any]:
    """Put an apostrophe before each formula, and before any text that seems escaped already."""
    return [
        f"'{cell}" if isinstance(cell, str) and is_formula(cell.lstrip("'")) else cell
        for cell in row
    ]


def unescaped(row: Sequence[str]) -> list[str]:
    return [cell.removeprefix("'") if is_formula(cell.lstrip("'")) else cell for cell in row]
