"""Digests of files and folders, by their content and never by their place or date."""

import glob
import hashlib
import time
from contextlib import suppress
from pathlib import Path

import xxhash

from subvert.storage import disk
from subvert.storage.cache import cache_path, digest

_WORTH_REMEMBERING = 2**24  # bytes; a smaller file is hashed in no time
_CLOCK_TICK = 2.0  # seconds; two writes this close may leave a file with the same dates
_LENGTH = 32


def content_digest(path: Path) -> str:
    if path.is_dir():
        return digest([(f.relative_to(path).as_posix(), file_digest(f)) for f in files_in(path)])
    return file_digest(path)


def files_in(folder: Path) -> list[Path]:
    """List the files that count towards a folder's digest, which excludes hidden ones.

    For a model, only the top level counts, without its model card.
    """
    is_model = (folder / "config.json").exists() and (
        any(folder.glob("*.safetensors")) or not any(folder.glob("[!.]*/"))
    )
    # Unlike Path.glob, this leaves out what is hidden and follows links, as readers do.
    names = glob.glob("*" if is_model else "**", root_dir=folder, recursive=True)  # noqa: PTH207
    paths = (folder / name for name in names if not (is_model and name.endswith(".md")))
    return sorted(filter(Path.is_file, paths))


def file_digest(path: Path) -> str:
    """Hash a file. A large one's digest is remembered until the file is touched."""
    stat = path.stat()
    if stat.st_size < _WORTH_REMEMBERING or time.time() - stat.st_ctime < _CLOCK_TICK:
        return _read_digest(path)
    state = (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    cache_file = cache_path("digests", *state)
    with suppress(OSError, ValueError):
        if len(known := cache_file.read_text(encoding="utf-8")) == _LENGTH:
            return known
    hashed = _read_digest(path)
    with suppress(OSError):
        disk.write_text(cache_file, hashed)
    return hashed


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
