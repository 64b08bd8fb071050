"""The user's cache folder, for work done once per tokenizer or model."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from subvert import __version__, disk, store

CODE_VARIABLE = "SUBVERT_JOB_CODE"
_WORTH_REMEMBERING = 2**24  # bytes; a smaller file is hashed in no time


def digest(*parts: object) -> str:
    """A name for the values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Of its content. A large file is read once, for as long as nothing touches it."""
    stat = path.stat()
    if stat.st_size < _WORTH_REMEMBERING:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    state = (str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = cache_path("digests", *state)
    with suppress(OSError):
        return note.read_text(encoding="utf-8")
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    with suppress(OSError):
        disk.write_text(note, found)
    return found


def cache_path(kind: str, *key: object) -> Path:
    """Where work that depends on exactly `key` is kept."""
    root = os.environ.get("SUBVERT_CACHE") or platformdirs.user_cache_dir("subvert")
    return Path(root) / kind / digest(*key)


def computed_path(kind: str, *key: object) -> Path:
    """For values that our code works out. A workflow's job tells that code by its fingerprint."""
    return cache_path(kind, os.environ.get(CODE_VARIABLE) or __version__, *key)


def is_cached(path: Path, kind: str) -> bool:
    """A file that was cut short counts as missing, and is made again."""
    try:
        store.read_metadata(path, kind)
    except store.Unreadable:
        return False
    return True
