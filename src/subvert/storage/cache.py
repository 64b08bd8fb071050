"""The user's cache folder, for work done once per tokenizer or model."""

import atexit
import hashlib
import json
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import platformdirs
import pyarrow as pa

from subvert.errors import InputError
from subvert.storage import disk, store


def digest(*parts: object) -> str:
    """A name for the values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def cache_path(kind: str, *key: object) -> Path:
    """Where work that depends on exactly `key` is kept. Its folder can be written to."""
    root = os.environ.get("SUBVERT_CACHE") or platformdirs.user_cache_dir("subvert")
    folder = Path(root).expanduser() / kind
    try:
        disk.check_writable(folder)
    except InputError:
        folder = _temporary_cache(root) / kind
    return folder / digest(*key)


def read_cached(path: Path, kind: str) -> pa.Table | None:
    """A file that is damaged counts as missing, and is made again."""
    try:
        return store.read_table(path, kind)
    except store.Unreadable:
        return None


@cache
def _temporary_cache(in_place_of: str) -> Path:
    folder = tempfile.mkdtemp(prefix="subvert-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    print(
        f"Cannot write to the cache {in_place_of}, so this run goes on without it. "
        "To keep such work between runs, set SUBVERT_CACHE to another folder.",
        file=sys.stderr,
    )
    return Path(folder)
