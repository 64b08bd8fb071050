"""The rules by which every command takes its `--out`, so that no work and no input is lost."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

import pyarrow.parquet as pq

from subvert.errors import InputError
from subvert.storage import disk, store


class OutputFolder(ABC):
    """A folder that one run at a time writes to. A subclass says which files are the run's.

    `inputs` are whatever the run reads. Those that are not paths, such as rows in memory, are
    ignored.
    """

    def __init__(
        self,
        path: Path,
        inputs: Iterable[object] = (),
        overwrite: bool = False,
        note: Callable[[str], None] = print,
    ) -> None:
        self.path = path.expanduser()
        self._inputs, self._overwrite, self._note = list(inputs), overwrite, note

    @abstractmethod
    def outputs(self) -> list[Path]:
        """List what the run may replace or delete."""

    def check_contents(self) -> None:
        """Refuse a folder that holds work which this run must not replace."""
        for path in self.outputs():
            if path.exists() and not self._overwrite:
                raise in_the_way(path)

    def check_inputs(self) -> None:
        check_not_inputs(self.outputs(), self._inputs)

    def check(self) -> None:
        """Refuse all that can be refused before the long work. It changes no file."""
        self.check_inputs()
        self.check_contents()
        disk.check_writable(self.path)

    @contextmanager
    def claimed(self) -> Iterator[Self]:
        """Keep every other run out of the folder until the block ends."""
        self.check()
        with self._lock():
            self.check_contents()  # another run may have written here since the first check
            yield self

    def is_ours(self, path: Path) -> bool:
        """Tell whether subvert wrote this output. A Markdown file goes with its JSON twin."""
        try:
            if path.suffix == ".parquet":
                return bool(store.read_stamp(pq.read_schema(path)))
            stamped = json.loads(path.with_suffix(".json").read_bytes())
            return stamped.keys() >= {"kind", "format_version"}
        except (OSError, ValueError, AttributeError):
            return False

    def foreign_files(self) -> list[Path]:
        """List the user's own files that have the name of an output."""
        return [path for path in self.outputs() if path.exists() and not self.is_ours(path)]

    def set_foreign_files_aside(self) -> None:
        for path in self.foreign_files():
            free = next(other for other in disk.numbered(path) if not other.exists())
            path.rename(free)
            self._note(f"{path} is damaged or is not subvert's. It is kept as {free.name}.")

    def _lock(self) -> AbstractContextManager[None]:
        return disk.sole_writer(self.path)


def in_the_way(path: Path) -> InputError:
    return InputError(f"{path} is in the way. Choose another --out, or add --overwrite.")


def check_not_inputs(outputs: Iterable[Path], inputs: Sequence[object]) -> None:
    """Refuse to write over an input, whatever link or spelling leads to it."""
    for output in outputs:
        for given in inputs:
            if is_same_file(given, output):
                raise InputError(
                    f"This run reads {given}, and its output would replace it. "
                    "Choose another --out."
                )


def is_same_file(given: object, path: Path) -> bool:
    """Tell whether `given` is a path that leads to the file or folder at `path`."""
    if isinstance(given, str | os.PathLike):
        with suppress(OSError, ValueError, RuntimeError):  # it may be a hub id, or be missing
            return Path(given).expanduser().samefile(path)
    return False
