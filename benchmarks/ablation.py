"""Scalpel with one part of its search taken out at a time."""

from pathlib import Path

import harness
import typer

PARTS = ("use_gradients", "use_piece_table", "adapt", "remember", "prune")


def main(
    data: Path, victim: str = harness.SST2_VICTIM, rows: int = 100, precision: str = "float32"
) -> None:
    """DATA is a file of test rows."""
    common = ("--limit", rows, "--precision", precision)
    runs = {"whole": (), **{f"{p}=false": ("--set", f"scalpel.{p}=false") for p in PARTS}}
    runs["10 tries a round"] = ("--set", "scalpel.first_tries=10", "--set", "scalpel.tries=10")
    table = [
        [name, *harness.attack("ablation", victim, data, *common, *flags).cells()]
        for name, flags in runs.items()
    ]
    harness.report("Ablation of scalpel", ["Search", *harness.HEADINGS], table)


if __name__ == "__main__":
    typer.run(main)
