"""The lines of a CoNLL file, in sentences, and what a tag looks like."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import regex

from subvert.data.table import MAX_TEXT_LENGTH

# In any scheme: IO, IOB1, IOB2, BIOES, BILOU, BMES, and each of them with no types.
TAG = regex.compile(r"[Oo]|[BIESLUM]|(?i:[BIESLUM][-_])\S+|\S+-[BIESLU]")
_TABS, _SPACES = regex.compile(r" *\t[ \t]*"), regex.compile(" +")


class Line(NamedTuple):
    number: int
    text: str
    fields: list[str]


def blocks_of(lines: Iterable[str]) -> Iterator[list[Line]]:
    """Yield each run of lines between empty ones, comments included."""
    for has_fields, run in groupby(_split(lines), key=lambda line: bool(line.fields)):
        if has_fields:
            yield list(islice(run, MAX_TEXT_LENGTH + 1))  # a longer one is refused as a text


def tag_columns(lines: Sequence[Sequence[str]]) -> list[int]:
    """Find the columns after the first in which most lines have a tag.

    Lone letters such as `B` count only if they are clearly tags.
    """
    columns = []
    for column in range(1, max(map(len, lines), default=0)):
        tags = [f[column] for f in lines if column < len(f) and TAG.fullmatch(f[column])]
        is_clear = any(len(tag) > 1 or tag in "Oo" for tag in tags) or set(tags) >= {"B", "I"}
        if 2 * len(tags) > len(lines) and is_clear:
            columns.append(column)
    return columns


def _split(lines: Iterable[str]) -> Iterator[Line]:
    for number, raw in enumerate(lines, start=1):
        text = raw.strip(" \t\r\n")
        fields = (_TABS if "\t" in text else _SPACES).split(text) if text else []
        yield Line(number, text, [] if fields and fields[0].upper() == "-DOCSTART-" else fields)
