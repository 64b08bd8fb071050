"""A full disk or too little memory: no fault of the input, and no reason to lose finished work."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

_NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
_NO_MEMORY = ("out of memory", "can't allocate memory", "bad_alloc", "ALLOC_FAILED")
_KEPT = "Finished work is kept, and the same command goes on from it."


class Shortage(Exception):
    """The message names what ran out and the remedy, and is shown with no traceback."""


def is_out_of_memory(error: BaseException) -> bool:
    # Torch's CPU allocator raises a plain RuntimeError.
    told = isinstance(error, RuntimeError) and any(words in str(error) for words in _NO_MEMORY)
    refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    return told or refused or isinstance(error, MemoryError)


def is_disk_full(error: BaseException) -> bool:
    # Libraries that write from Rust or C++ keep the system's words, and not its number.
    return any(words in str(error) for words in _NO_ROOM)


@contextmanager
def naming_shortages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_disk_full(error):
            where = f" at {name}" if (name := getattr(error, "filename", None)) else ""
            raise Shortage(f"The disk is full{where}. Make room.\n{_KEPT}") from error
        if is_out_of_memory(error):
            raise Shortage(f"Out of memory. Free some, or ask for more.\n{_KEPT}") from error
        raise
