"""How near the search and the screen come to the true accuracy under one edit, and their cost."""

import os
from pathlib import Path
from typing import Annotated

import harness
import numpy as np
import pandas as pd
import typer

from subvert.reporting.one_edit import product
from subvert.reporting.rates import Rate

app = typer.Typer()
STORED = harness.OUT / "one-edit"
FLAGS = ("--max-edits", 1, "--no-noise", "--verify", "none")
SCREEN = ("--attack", "exhaustive", "--set", "exhaustive.screen=true")


def survivors(
    name: str, model: str, rows: pd.DataFrame, *flags: object, **environment: str
) -> tuple[pd.DataFrame, harness.Result]:
    """Attack the rows. Return those that hold, and the attack's result."""
    STORED.mkdir(parents=True, exist_ok=True)
    rows.to_parquet(file := STORED / f"{name}-rows.parquet", index=False)
    result = harness.attack(f"one-edit/{name}", model, file, *flags, **environment)
    return rows.iloc[result.outcomes.query("status == 'failed'")["row"]], result


@app.command()
def truth(data: Path, name: str, model: str, rows: int = 60, longest: int = 42) -> None:
    """Run scalpel, the screen on what it leaves, and the exact check on what that leaves.

    The exact check takes by far the longest, so its result is stored under NAME and used again.
    """
    left = chosen = harness.short_rows(data, rows, longest)
    file, stages = STORED / f"{name}.parquet", {"scalpel": (), "screen": SCREEN}
    table, held = [], {"exact": pd.read_parquet(file)["exact"].to_numpy()} if file.exists() else {}
    for stage, flags in (stages if held else stages | {"exact": SCREEN[:2]}).items():
        left, result = survivors(f"{name}-{stage}", model, left, *FLAGS, *flags)
        held[stage] = chosen.index.isin(left.index)
        table.append([stage, str(Rate(len(left), len(chosen))), *result.cells()])
    chosen.assign(**held).to_parquet(file, index=False)
    note = f"The truth is {Rate(int(held['exact'].sum()), len(chosen))}."
    harness.report(name, ["After", "Accuracy under one edit", *harness.HEADINGS], table, note)


@app.command()
def speed(
    data: Path,
    model: str,
    checkout: Annotated[Path, typer.Argument(help="Of the release to compare with.")],
    rows: int = 12,
    count: int = 2,
) -> None:
    """Time the screen beside another checkout's exhaustive check, on survivors of any length."""
    left = harness.split_test(data)[1].head(rows)
    left, _ = survivors("speed-scalpel", model, left, *FLAGS)
    left, _ = survivors("speed-survivors", model, left.head(count + 1), *FLAGS, *SCREEN)
    left, table, seconds = left.head(count), [], []
    for name, flags, environment in (
        ("screen", (*FLAGS, *SCREEN), {}),
        ("released", (*FLAGS[:3], *SCREEN[:2]), {"PYTHONPATH": str(checkout / "src")}),
    ):
        started = os.times().children_user
        _, result = survivors(f"speed-{name}", model, left, *flags, **environment)
        seconds.append(os.times().children_user - started)
        table.append([name, *result.cells(), f"{seconds[-1]:.0f}"])
    note = f"Mean length: {left['text'].str.len().mean():.0f} characters. With start-up, the "
    note += f"screen takes {seconds[1] / seconds[0]:.1f} times less processor time."
    harness.report("A survivor", ["Check", *harness.HEADINGS, "Processor seconds"], table, note)


@app.command()
def coverage(draws: int = 2000) -> None:
    """Draw audits from each stored result, and count how often the interval holds its truth."""
    rng, table = np.random.default_rng(0), []
    for file in sorted(STORED.glob("*.parquet")):
        if "exact" not in (stored := pd.read_parquet(file)):
            continue
        left, screened, exact = (stored[key].to_numpy() for key in ("scalpel", "screen", "exact"))
        for rows, checked in ((60, 6), (200, 6), (200, 30), (1000, 6)):
            holds = 0
            for _ in range(draws):
                drawn = rng.integers(len(stored), size=rows)
                sample = screened[drawn[left[drawn]][:checked]]
                shares = Rate(int(left[drawn].sum()), rows), Rate(int(sample.sum()), len(sample))
                low, high = product(*shares)[1:] if len(sample) else shares[0].interval
                holds += low <= exact.mean() <= high
            table.append([file.stem, str(rows), str(checked), f"{holds / draws:.1%}"])
    harness.report("The interval", ["Model", "Rows", "Verified", "Holds the truth"], table)


if __name__ == "__main__":
    app()
