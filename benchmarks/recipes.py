"""A baseline beside TextAttack's own recipe, on the same SST-2 rows in one run."""

from enum import StrEnum
from pathlib import Path

import harness
import rival
import typer


class Recipe(StrEnum):
    """TextAttack's other recipes download word vectors, USE or HowNet from hosts of their own."""

    DEEPWORDBUG = "deepwordbug"
    PWWS = "pwws"


def main(data: Path, recipe: Recipe, rows: int = 100, shipped_rows: int = 10) -> None:
    """DATA is a folder with sst2/test.parquet. TextAttack as shipped gets fewer rows."""
    rival.install()
    table, notes = [], []
    for padding, count in (("dynamic", rows), ("shipped", shipped_rows)):
        flags = ("--attack", recipe, "--limit", count)
        ours = harness.attack("recipe", harness.SST2_VICTIM, data / "sst2/test.parquet", *flags)
        theirs = rival.attack(recipe, ours.outcomes, padding)
        table += [
            [f"subvert, {count} rows", *ours.cells()],
            [f"TextAttack, {padding}", *theirs.cells()],
        ]
        notes.append(f"Against {padding}: {theirs.seconds / ours.seconds:.2f} times as fast.")
    harness.report(recipe, ["Run", *harness.HEADINGS], table, *notes)


if __name__ == "__main__":
    typer.run(main)
