"""fastText's files: a text on each line, with its labels as words that start with `__label__`."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import regex

from subvert.data.data_file import DataFile
from subvert.data.names import KNOWN_NAMES, key
from subvert.data.table import ROWS_LOOKED_AT, Table
from subvert.data.values import mostly

_LABEL = regex.compile(r"(?<!\S)__label__(\S+)[ \t]*")
_NO_CELL = regex.compile(r'(?<!\S)__label__[^\s,;"]+(?!\S)')  # unlike `__label__a,text` in a CSV


def looks_like_fasttext(file: DataFile) -> bool:
    lines = list(islice(_lines(file), ROWS_LOOKED_AT))
    if not lines or ("\t" in lines[0] and not _LABEL.search(lines[0])):  # the header of a table
        return False
    return _NO_CELL.search(lines[0]) is not None or mostly(_NO_CELL.search, lines)


def read_fasttext(file: DataFile, *_: object) -> Table:
    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for line in _lines(file):
            labels = _LABEL.findall(line)
            label = labels if len(labels) > 1 else next(iter(labels), None)
            cells = label, _LABEL.sub("", line).strip(" \t")
            yield [cells[column] for column in columns]

    return Table(["label", "text"], rows)


def _lines(file: DataFile) -> Iterator[str]:
    lines = (line.rstrip("\r\n") for line in file.lines() if line.strip())
    for index, line in enumerate(lines):
        if index or not KNOWN_NAMES.issuperset(map(key, regex.split(r"[ ,;]+", line.strip()))):
            yield line
