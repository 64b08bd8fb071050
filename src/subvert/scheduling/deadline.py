"""Limit the time that one search may take."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import NoReturn

_LONGEST_ALARM = 1e8  # seconds; the system's timer overflows not far above


class OutOfTime(BaseException):
    """Ends a search. It is no Exception, so that an attack cannot swallow it by accident."""


class NoAnswerInTime(TimeoutError):
    """A call to a function used up the time of all the targets that it served."""


class Deadline:
    """Counts a search's own work and its share of batches, and not its wait for other searches."""

    def __init__(self, seconds: float | None = None) -> None:
        self._left = inf if seconds is None else seconds

    def spend(self, seconds: float) -> None:
        self._left -= seconds
        if self._left <= 0:
            raise OutOfTime

    @contextmanager
    def running(self) -> Iterator[None]:
        """Charge the block's time. Where an alarm can be set, interrupt it when time runs out."""
        started = time.perf_counter()
        on_main_thread = threading.current_thread() is threading.main_thread()
        if self._left > _LONGEST_ALARM or not (on_main_thread and hasattr(signal, "setitimer")):
            yield
        else:
            handler = signal.signal(signal.SIGALRM, _on_alarm)
            timer = signal.getitimer(signal.ITIMER_REAL)
            try:
                signal.setitimer(signal.ITIMER_REAL, self._left)
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, *timer)
                signal.signal(signal.SIGALRM, handler)
        self.spend(time.perf_counter() - started)


def _on_alarm(*_: object) -> NoReturn:
    raise OutOfTime
