"""Keep Snakemake's scheduler from using up a core in a run of many jobs."""

import threading
from typing import Any


def keep_one_timer(scheduler: Any) -> None:
    """Let the scheduler have only one timer at a time, with which it wakes itself.

    Snakemake 9 starts a timer whenever it wakes, also for a finished job, and each timer leads to
    another. After 300 jobs it would look at every waiting job 300 times a second.
    """
    is_waiting = threading.Event()

    def wake() -> None:
        is_waiting.clear()
        scheduler._open_jobs.release()

    def wake_after(seconds: float) -> None:
        if not is_waiting.is_set():
            is_waiting.set()
            threading.Timer(seconds, wake).start()

    scheduler._schedule_reevalutation = wake_after
