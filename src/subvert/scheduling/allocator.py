"""Keep freed memory for the next batch, in processes that are subvert's own."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's numbers for these options


def keep_freed_memory() -> None:
    """Stop glibc returning each large tensor's memory, which the next one must fault in again."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_MMAP_THRESHOLD, 32 * 2**20)
        set_option(_TRIM_THRESHOLD, 512 * 2**20)
