"""List this machine's GPUs and give each job one of them, without importing torch."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    if _VISIBLE in os.environ:  # CUDA stops reading it at the first invalid id, such as -1
        ids = (part.strip() for part in os.environ[_VISIBLE].split(","))
        return list(takewhile(lambda name: name[:1].isdigit() or name[:3] in ("GPU", "MIG"), ids))
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(command, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


@contextmanager
def own_gpu() -> Iterator[None]:
    """Hide all GPUs but one that no other job holds. Snakemake counts them, and assigns none.

    A cluster's scheduler shows each job just its own, so there is nothing to choose.
    """
    if len(gpus := visible_gpus()) < 2:
        yield
        return
    for gpu in cycle(gpus):
        lock = FileLock(Path(tempfile.gettempdir(), f"subvert-{getpass.getuser()}", f"{gpu}.lock"))
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
        time.sleep(0.05)
    os.environ[_VISIBLE] = gpu
    try:
        yield
    finally:
        lock.release()
