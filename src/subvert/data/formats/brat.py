"""brat's standoff format: each document is a `.txt` file, with its spans in an `.ann` file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import regex

from subvert.data.data_file import DataFile
from subvert.data.formats.annotation_tools import unconfirmed_caveats
from subvert.data.layout import Layout
from subvert.data.table import MAX_TEXT_LENGTH, Table
from subvert.errors import InputError

# As in `T1<tab>PER 0 4;9 14<tab>Anna Marsh`. Other lines hold relations, events and notes.
_ENTITY = regex.compile(
    r"T\S*\s+(?P<type>\S+) (?:(?P<start>\d+) (?P<end>\d+);?)+(?:\s(?P<words>.*))?"
)


def is_brat_document(path: Path) -> bool:
    return path.suffix == ".ann" or (path.suffix == ".txt" and path.with_suffix(".ann").is_file())


def read_brat(documents: Sequence[Path], source: object, layout: Layout) -> Table:
    """Make a row of each document, which either of its two files may name."""
    texts = sorted({path.with_suffix(".txt") for path in documents})
    if missing := [path for path in texts if not path.is_file()]:
        raise InputError(
            f"{missing[0].with_suffix('.ann')} holds brat's annotations, and their text "
            f"{missing[0].name} is missing. Put it in the same folder."
        )
    bare = frozenset(row for row, path in enumerate(texts) if not is_brat_document(path))

    def rows(columns: Sequence[int]) -> Iterator[list[Any]]:
        for row, path in enumerate(texts):
            text = DataFile(path, layout.encoding).start(MAX_TEXT_LENGTH + 2)
            annotations = DataFile(path.with_suffix(".ann"), layout.encoding)
            cells = text, [] if row in bare else list(_spans(annotations))
            yield [cells[column] for column in columns]

    return Table(
        ["text", "spans"],
        rows,
        unconfirmed=bare,
        row_files=texts,
        caveats=unconfirmed_caveats(bare, source),
    )


def _spans(file: DataFile) -> Iterator[dict[str, Any]]:
    """Yield a span for each entity, or for each part of one that has gaps."""
    for number, line in enumerate(file.lines(), start=1):
        if not line.startswith("T"):
            continue
        if not (entity := _ENTITY.fullmatch(line.rstrip("\r\n"))):
            raise InputError(
                f"Line {number} of {file} is not an entity as brat writes it: an id, a type, a "
                "start, an end and the words."
            )
        parts = list(zip(entity.captures("start"), entity.captures("end"), strict=True))
        words = (entity["words"] or None) if len(parts) == 1 else None
        for start, end in parts:
            yield {"start": int(start), "end": int(end), "label": entity["type"], "text": words}
