"""Spend less time on managing memory, in processes that are subvert's own."""

import atexit
import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's numbers for these options


def tune_memory() -> None:
    # Importing torch and transformers makes millions of objects. Collecting among them, as they
    # come and again at exit, would take a third of a short run's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Stop glibc returning each large tensor's memory, which the next one must fault in again."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_MMAP_THRESHOLD, 32 * 2**20)
        set_option(_TRIM_THRESHOLD, 512 * 2**20)
