"""Keep freed memory for the next batch, in processes that are subvert's own."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for them


def keep_freed_memory() -> None:
    """glibc would hand each large tensor back, and every page of the next would be faulted in."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_MMAP_THRESHOLD, 32 * 2**20)
        set_option(_TRIM_THRESHOLD, 512 * 2**20)
