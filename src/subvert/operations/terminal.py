"""Notes and progress, on standard error. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from subvert.text import show_invisible

Item = TypeVar("Item")


class Terminal:
    def __init__(self, quiet: bool = False, shows_progress: bool = True) -> None:
        """Without `shows_progress`, as for a log, there is no bar and no estimate of the time."""
        self._quiet, self.shows_progress = quiet, shows_progress and not quiet

    def note(self, *messages: str) -> None:
        """Print each message on a line of its own."""
        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        for message in () if self._quiet else messages:
            console.print(show_invisible(message), soft_wrap=True)

    def bar(self) -> Progress:
        counts = (MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
        columns = ("{task.description}", BarColumn(), *counts)
        return Progress(*columns, console=Console(stderr=True), disable=not self.shows_progress)

    def track(self, items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
        with self.bar() as bar:
            yield from bar.track(items, total=total, description=title)

    @contextmanager
    def steps(self, title: str) -> Iterator[Callable[[int, int], None]]:
        """Give a function that updates a progress bar with the steps done and the total."""
        bar = self.bar()
        task = bar.add_task(title, total=None)

        def show(done: int, steps: int) -> None:
            bar.start()  # not sooner, or an error in the input would print under an empty bar
            bar.update(task, completed=done, total=steps)

        try:
            yield show
        finally:
            if bar.live.is_started:
                bar.stop()
