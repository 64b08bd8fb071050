"""Read one cell as a text, a label or a list. A ValueError completes the sentence "Row N ..."."""

import ast
import json
import math
from collections.abc import Sequence
from typing import Any

import regex

from subvert.data.table import MAX_TEXT_LENGTH
from subvert.records import NO_LABEL

UNLABELLED = "-1"
_LIST_ITEM = regex.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|\d+(?:\.0)?""")
_WRITTEN_CHOICES = regex.compile(r'\{\s*"choices"\s*:')
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_WHOLE_FLOAT = regex.compile(r"^(-?\d+)\.0+$")


def is_null(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def text_in(cell: Any) -> str:
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"holds a {type(cell).__name__} where text should be")
    text = "" if is_null(cell) else str(cell)
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(
            f"has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}. Shorten it"
        )
    if not text.isascii() and _SURROGATE.search(text):
        raise ValueError("holds half of a surrogate pair, which is not valid Unicode")
    return text


def label_in(cell: Any, names: Sequence[str]) -> str | None:
    """Read a cell as a label. `names` are those of numbered labels.

    A list of labels keeps its order, with `|` between its items.
    """
    if isinstance(cell, str) and _WRITTEN_CHOICES.match(cell):
        cell = json.loads(cell)
    if isinstance(cell, dict) and "choices" in cell:  # several picks, in Label Studio's short forms
        cell = cell["choices"]
    if isinstance(cell, list | tuple) or (isinstance(cell, str) and _is_written_list(cell.strip())):
        return (
            "|".join(filter(None, (label_in(item, names) for item in items_in(cell)))) or NO_LABEL
        )
    label = without_decimal_zeros(text_in(cell).strip())
    if label in ("", UNLABELLED):
        return None
    if names and (isinstance(cell, int) or (label.isdecimal() and label not in names)):
        index = cell if isinstance(cell, int) else int(label)
        if not 0 <= index < len(names):
            raise ValueError(f"has the label {index}, and the source names only {len(names)}")
        return names[index]
    return label


def without_decimal_zeros(label: str) -> str:
    """Read `2.0` as `2`, since a column with gaps turns whole numbers into floats."""
    return _WHOLE_FLOAT.sub(r"\1", label)


def is_minus_one(cell: Any) -> bool:
    return not isinstance(cell, list) and str(cell).strip() in (UNLABELLED, f"{UNLABELLED}.0")


def flag_in(cell: Any) -> bool | None:
    """Read a cell of a label's own column. A gap or -1 gives None: the label was not rated."""
    if (flag := label_in(cell, ())) is None:
        return None
    if flag.casefold() not in ("0", "1", "false", "true"):
        raise ValueError(f"has {flag[:40]!r} in a label's own column, where 0 or 1 should be")
    return flag.casefold() in ("1", "true")


def items_in(cell: Any) -> Sequence[Any]:
    """Read a list, a list that pandas or JSON wrote out as text, or values between spaces."""
    if isinstance(cell, list | tuple):
        return cell
    # Quotes and tags take more room than the text does, to which the limit applies.
    text = (cell if isinstance(cell, str) else text_in(cell)).strip()
    if not _is_written_list(text):
        return text.split()
    # Item by item, since NumPy writes no commas, and Python would join ['a' 'b'] into one string.
    items = _LIST_ITEM.findall(text)
    if _LIST_ITEM.sub("", text).strip("[], \r\n"):
        raise ValueError(f"holds {text[:40]!r}, which is not a well-formed list")
    try:
        return json.loads(text)
    except ValueError:
        return [ast.literal_eval(item) for item in items]


def _is_written_list(text: str) -> bool:
    return text[:1] == "[" and (
        text[:2] in ("['", '["', "[]") or bool(regex.fullmatch(r"\[[\d\s,.]+\]", text))
    )
