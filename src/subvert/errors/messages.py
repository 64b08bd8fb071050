"""Turn bad input, a full disk, too little memory or a failed GPU into a plain message."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from subvert.errors import InputError, first_line

_NO_ROOM = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    "No usable temporary directory",  # what tempfile says when every candidate folder is full
)
_NOT_ALLOWED = (errno.EROFS, errno.EACCES)
_NO_MEMORY = ("out of memory", "can't allocate memory", "bad_alloc", "ALLOC_FAILED")
_GPU_FAULTS = ("CUDA error", "CUBLAS_STATUS", "CUDNN_STATUS")
_KEPT = "Finished work is kept, and the same command goes on from it."


def is_out_of_memory(error: BaseException) -> bool:
    # Torch's CPU allocator raises a plain RuntimeError.
    from_torch = isinstance(error, RuntimeError) and any(
        words in str(error) for words in _NO_MEMORY
    )
    from_system = isinstance(error, OSError) and error.errno == errno.ENOMEM
    return from_torch or from_system or isinstance(error, MemoryError)


def shortage_in(error: BaseException) -> str | None:
    """If the machine caused this error, say what it lacks and what to do."""
    # Libraries written in Rust or C++ pass on the system's message, but not its errno.
    if any(words in str(error) for words in _NO_ROOM):
        where = f" at {name}" if (name := getattr(error, "filename", None)) else ""
        return f"The disk is full{where}. Make room.\n{_KEPT}"
    if is_out_of_memory(error):
        return f"Out of memory. Free some, or ask for more.\n{_KEPT}"
    if isinstance(error, RuntimeError) and any(words in str(error) for words in _GPU_FAULTS):
        return f"The GPU failed: {first_line(error)}\n{_KEPT}"
    return None


def plain_message(error: BaseException) -> str | None:
    """Give the message for an error that the user can fix. None means that it needs a traceback."""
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
