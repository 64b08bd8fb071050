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
    """Hash JSON values into a short name, which is the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def cache_path(kind: str, *key: object) -> Path:
    """Give a writable path in the cache for work that depends on exactly `key`."""
    root = os.environ.get("SUBVERT_CACHE") or platformdirs.user_cache_dir("subvert")
    folder = Path(root).expanduser() / kind
    try:
        disk.check_writable(folder)
    except InputError:
        folder = _temporary_cache(root) / kind
    return folder / digest(*key)


def read_cached(path: Path, kind: str) -> pa.Table | None:
    """Read a cached table. Return None if it is missing or damaged, so that it is made again."""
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
