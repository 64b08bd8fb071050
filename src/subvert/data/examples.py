"""Checked examples, seeded samples of them, and the targets that they hold."""

import ast
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import regex

from subvert.data.files import LAYOUTS, Columns, read_columns
from subvert.errors import InputError
from subvert.records import Example, Target, Task
from subvert.settings.experiment import Layout
from subvert.tags import entities, is_iob

MAX_TEXT_LENGTH = 100_000
UNLABELLED = "-1"
_LIST_ITEM = regex.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|\d+""")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")


@dataclass(frozen=True)
class Corpus:
    source: str
    task: Task
    examples: Sequence[Example]
    declared_labels: tuple[str, ...] = ()

    def sample(self, limit: int | None, seed: int) -> "Corpus":
        """Rows in a seeded random order. A larger sample starts with any smaller one."""
        order = np.random.default_rng(seed).permutation(len(self.examples))[:limit]
        return replace(self, examples=[self.examples[index] for index in order])

    def labelled(self) -> "Corpus":
        return replace(self, examples=[e for e in self.examples if e.label or e.tags])

    def used_labels(self) -> set[str]:
        """The labels or, in tagging, the tags that occur."""
        labels = {example.label for example in self.examples if example.label is not None}
        return labels.union(*(example.tags for example in self.examples))


def read_corpus(source: str, split: str = "test", layout: Layout | None = None) -> Corpus:
    """Read a file, a bundled sample (`sample:snips/test`) or one split of a hub data set."""
    columns = read_columns(source, split, layout)
    rows = zip(*(columns.values[name] for name in LAYOUTS[columns.task]), strict=True)
    examples: list[Example] = []
    for row, cells in enumerate(rows):
        try:
            examples.append(_example(row, cells, columns))
        except (ValueError, SyntaxError) as error:
            raise InputError(f"Row {row} of {source} (counted from 0) {error}.") from None
    if not examples:
        raise InputError(f"{source} has no rows.")
    return Corpus(source, columns.task, examples, tuple(columns.label_names))


def targets_of(corpus: Corpus, edit_premise: bool = False) -> list[Target]:
    if edit_premise and corpus.task is not Task.PAIR:
        raise InputError(f"{corpus.source} holds no pairs, so it has no premise to edit.")
    if corpus.task is Task.TAGGING:
        return [
            Target(e.row, e.text, kind, tokens=e.tokens, token_start=start, token_end=end)
            for e in corpus.examples
            for kind, start, end in entities(e.tags)
        ]
    if edit_premise:
        return [Target(e.row, e.context or "", e.label, e.text, False) for e in corpus.examples]
    return [Target(e.row, e.text, e.label, e.context) for e in corpus.examples]


def _example(row: int, cells: Sequence[Any], columns: Columns) -> Example:
    names = columns.label_names
    if columns.task is Task.TEXT:
        return Example(row, _text(cells[0]), _label(cells[1], names))
    if columns.task is Task.PAIR:
        return Example(row, _text(cells[1]), _label(cells[2], names), context=_text(cells[0]))
    tokens = tuple(_text(token) for token in _items(cells[0]))
    tags = tuple(_label(tag, names) or "" for tag in _items(cells[1]))
    if len(tokens) != len(tags) or not all(tags):
        raise ValueError(f"has {len(tokens)} tokens and {sum(map(bool, tags))} tags")
    if other := next((tag for tag in tags if not is_iob(tag)), None):
        raise ValueError(f"has the tag {other!r}. Convert BIOES or BILOU tags to IOB2")
    return Example(row, _text(" ".join(tokens)), tokens=tokens, tags=tags)


def _text(cell: Any) -> str:
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"holds a {type(cell).__name__} where text should be")
    text = "" if _is_missing(cell) else str(cell)
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
    if _SURROGATE.search(text):
        raise ValueError("holds half of a surrogate pair, which is not valid Unicode")
    return text


def _label(cell: Any, names: Sequence[str]) -> str | None:
    # A column with gaps turns whole numbers into floats.
    label = regex.sub(r"^(-?\d+)\.0+$", r"\1", _text(cell).strip())
    if label in ("", UNLABELLED):
        return None
    if names and (isinstance(cell, int) or (label.isdecimal() and label not in names)):
        index = cell if isinstance(cell, int) else int(label)
        if not 0 <= index < len(names):
            raise ValueError(f"has the label {index}, and the source names only {len(names)}")
        return names[index]
    return label


def _items(cell: Any) -> Iterable[Any]:
    """A list, a list written out as pandas or JSON does, or values between spaces."""
    if isinstance(cell, list):
        return cell
    text = _text(cell).strip()
    if not (text[:2] in ("['", '["', "[]") or regex.fullmatch(r"\[[\d\s,]+\]", text)):
        return text.split()
    # Item by item, since NumPy writes no commas, and Python would join ['a' 'b'] into one string.
    items = _LIST_ITEM.findall(text)
    if _LIST_ITEM.sub("", text).strip("[], \r\n"):
        raise ValueError(f"holds {text[:40]!r}, which is not a well-formed list")
    try:
        return json.loads(text)
    except ValueError:
        return [ast.literal_eval(item) for item in items]


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
