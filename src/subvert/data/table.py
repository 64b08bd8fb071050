"""What every reader gives, and the limits that all of them keep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from subvert.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_FILE_ROWS = 5_000_000
MAX_LINE_LENGTH = 2_000_000
MAX_TEXT_LENGTH = 100_000


@dataclass(frozen=True)
class Table:
    """Rows are read as they are asked for, so that bad input stops the reading early."""

    header: Sequence[str]
    rows: Callable[[Sequence[int]], Iterator[Sequence[Any]]]  # the cells of those columns
    label_names: Callable[[int], Sequence[str]] = lambda column: ()  # where a source declares them


def lines_of(path: Path) -> Iterator[str]:
    """With their line ends. Unlike `splitlines`, this leaves a U+2028 in its line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(
                    f"Line {number} of {path} has over {MAX_LINE_LENGTH:,} characters, and the "
                    f"limit for a text is {MAX_TEXT_LENGTH:,}. Shorten or remove it."
                )
            yield line


def too_large(source: object, how: str) -> InputError:
    return InputError(f"{source} {how}, which is the limit. Pass a sample of its rows.")
