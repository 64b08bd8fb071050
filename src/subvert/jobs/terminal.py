"""Notes and progress, on standard error. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from subvert.text import show_invisible

Item = TypeVar("Item")


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet

    def note(self, message: str) -> None:
        if not self._quiet:
            console = Console(stderr=True, markup=False, highlight=False, emoji=False)
            console.print(show_invisible(message), soft_wrap=True)

    def bar(self) -> Progress:
        counts = (MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
        columns = ("{task.description}", BarColumn(), *counts)
        return Progress(*columns, console=Console(stderr=True), disable=self._quiet)

    def track(self, items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
        with self.bar() as bar:
            yield from bar.track(items, total=total, description=title)
