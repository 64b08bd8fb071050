"""A full disk, too little memory or a failed GPU: no fault of the input, so the run just stops."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from subvert.errors import InputError, first_line

_NO_ROOM = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    "No usable temporary directory",  # tempfile's words, when its trial write fails in each
)
_NOT_ALLOWED = (errno.EROFS, errno.EACCES)
_NO_MEMORY = ("out of memory", "can't allocate memory", "bad_alloc", "ALLOC_FAILED")
_GPU_FAULTS = ("CUDA error", "CUBLAS_STATUS", "CUDNN_STATUS")
_KEPT = "Finished work is kept, and the same command goes on from it."


def is_out_of_memory(error: BaseException) -> bool:
    # Torch's CPU allocator raises a plain RuntimeError.
    told = isinstance(error, RuntimeError) and any(words in str(error) for words in _NO_MEMORY)
    refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    return told or refused or isinstance(error, MemoryError)


def shortage_in(error: BaseException) -> str | None:
    """What the machine lacks and the remedy, if that is the error's cause."""
    # Libraries that write from Rust or C++ keep the system's words, and not its number.
    if any(words in str(error) for words in _NO_ROOM):
        where = f" at {name}" if (name := getattr(error, "filename", None)) else ""
        return f"The disk is full{where}. Make room.\n{_KEPT}"
    if is_out_of_memory(error):
        return f"Out of memory. Free some, or ask for more.\n{_KEPT}"
    if isinstance(error, RuntimeError) and any(words in str(error) for words in _GPU_FAULTS):
        return f"The GPU failed: {first_line(error)}\n{_KEPT}"
    return None


def plain_message(error: BaseException) -> str | None:
    """For an error that the user can mend; None for one that deserves its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in _NOT_ALLOWED and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}.\n{_KEPT}"
    return shortage_in(error)


@contextmanager
def plain_errors(prefix: str = "Error") -> Iterator[None]:
    """End the process on bad input or a shortage, with a message and no traceback."""
    try:
        yield
    except Exception as error:
        message = plain_message(error)
        if message is None:
            raise
        print(f"{prefix}: {message}", file=sys.stderr)
        sys.exit(2)
