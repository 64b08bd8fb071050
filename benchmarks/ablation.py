"""Scalpel with one part of its search taken out at a time."""

from pathlib import Path

import harness
import typer

PARTS = ("use_estimates", "use_gradients", "use_piece_table", "prune")
CHANGES = {
    **{part: ("--set", f"scalpel.{part}=false") for part in PARTS},
    # The Gaussian process only works where there are no estimates.
    **{
        part: ("--set", "scalpel.use_estimates=false", "--set", f"scalpel.{part}=false")
        for part in ("adapt", "remember")
    },
}


def main(
    data: Path,
    victim: str = harness.SST2_VICTIM,
    rows: int = 100,
    seed: int = 0,
    precision: str = "auto",
    change: list[str] | None = None,
) -> None:
    """DATA is a file of rows. --change picks some of the changes; the default is all."""
    common = ("--limit", rows, "--seed", seed, "--precision", precision)
    runs = {"whole": (), **{name: CHANGES[name] for name in change or CHANGES}}
    table = [
        [name, *harness.attack("ablation", victim, data, *common, *flags).cells()]
        for name, flags in runs.items()
    ]
    harness.report("Ablation of scalpel", ["Search", *harness.HEADINGS], table)


if __name__ == "__main__":
    typer.run(main)
