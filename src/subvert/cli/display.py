"""Progress and summaries in the terminal. Users' text is never read as markup."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table

from subvert.records import Outcome
from subvert.settings.columns import METRIC_OF_COLUMN

if TYPE_CHECKING:
    from subvert.tables.measured import Measured


def note(message: str) -> None:
    Console(stderr=True, markup=False, highlight=False, emoji=False).print(message, soft_wrap=True)


def progress_bar() -> Progress:
    columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
    return Progress("{task.description}", *columns, console=Console(stderr=True))


def track(outcomes: Iterable[Outcome], attack: str, total: int) -> list[Outcome]:
    with progress_bar() as bar:
        return list(bar.track(outcomes, total=total, description=attack))


def summary(attack: str, run: "Measured", about: Mapping[str, Any], saw_all: bool = True) -> None:
    from subvert.tables.columns import ALWAYS_SHOWN, COLUMNS

    table = Table(attack, "")
    shown = [key for key, metric in METRIC_OF_COLUMN.items() if metric in (None, *run.metrics)]
    if not saw_all:
        shown = [key for key in shown if key not in ("clean_accuracy", "accuracy_under_attack")]
    for key in (*shown, *ALWAYS_SHOWN):
        cell = COLUMNS[key](run)
        table.add_row(cell.heading, cell.text)
    table.add_row("Seconds", f"{about['seconds']:.1f}")
    for name, seconds in about.get("one_off_seconds", {}).items():
        table.add_row(f"Seconds for {name}", f"{seconds:.1f}")
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(table)
    console.print("Rates show counts and a 95% interval. Edits are a mean over successes.")
    for (status, reason), count in run.outcomes.value_counts(["status", "reason"]).head().items():
        console.print(f"{count} {status}: {reason}")
    if "meaning" in run.metrics:
        verdicts = run.metrics["meaning"]
        for reason, count in verdicts["reason"][verdicts["value"] == 0].value_counts().items():
            console.print(f"{count} of the successes fail the meaning check: {reason}")
    if shifted := int(run.outcomes["window_shifted"].eq(True).sum()):
        console.print(
            f"{shifted} of the successes moved text across the end of the model's window."
        )
    for caveat in about["caveats"]:
        console.print(caveat)
