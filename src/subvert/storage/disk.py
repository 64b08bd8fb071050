"""Write files atomically and lock folders, so that a kill or a second run spoils nothing."""

import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from subvert.errors import InputError, first_line

# An output folder may be the user's working folder, so these names must not match their files.
LOCK_NAME = ".subvert.lock"
_PARTIAL = re.compile(r"\..+\.[0-9a-f]{32}\.partial")
_SCRATCH_FOLDERS: set[Path] = set()


def partial_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")


def is_partial(path: Path) -> bool:
    return _PARTIAL.fullmatch(path.name) is not None


def remove_partials(folder: Path) -> None:
    """Delete what killed writes have left. Only the folder's sole writer may do so."""
    for path in filter(is_partial, folder.glob(".*.partial")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def numbered(path: Path) -> Iterator[Path]:
    """Yield report.html, report-2.html, report-3.html, and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` only once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(path)
    try:
        yield partial
        put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def put_in_place(finished: Path, path: Path) -> None:
    """Rename a file once its bytes are on the disk, in case the machine goes down."""
    with finished.open("r+b") as file:
        os.fsync(file.fileno())
    finished.replace(path)


@contextmanager
def sole_writer(folder: Path, wait: bool = False) -> Iterator[None]:
    """Lock a folder, so that a second run waits or is refused. A kill frees the lock."""
    lock = FileLock(folder / LOCK_NAME, blocking=wait)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or stop it.") from None
    try:
        remove_partials(folder)
        yield
    finally:
        lock.release()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give a folder that is deleted when the block ends."""
    with tempfile.TemporaryDirectory() as name:
        _SCRATCH_FOLDERS.add(folder := Path(name))
        try:
            yield folder
        finally:
            _SCRATCH_FOLDERS.remove(folder)


def is_scratch(path: Path) -> bool:
    """Tell whether a path is in a `scratch_folder`, where no person will ever read it."""
    return not _SCRATCH_FOLDERS.isdisjoint((path, *path.parents))


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {first_line(error)}") from error


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(values, indent=2, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
