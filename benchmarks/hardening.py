"""Harden the public SST-2 model, and try stronger attacks on the rows that withstand scalpel."""

import sys
import time
from pathlib import Path
from typing import Annotated

import harness
import pandas as pd
import typer

from subvert.reporting.rates import Rate
from subvert.storage import store

app = typer.Typer()
TEST = harness.OUT / "unspent.parquet"


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def train(context: typer.Context, data: Path, name: str) -> None:
    """`subvert harden`, with any further flags, judged on test rows that no choice has used."""
    TEST.parent.mkdir(parents=True, exist_ok=True)
    harness.split_test(data)[1].to_parquet(TEST, index=False)
    command = [sys.executable, "-m", "subvert", "harden", harness.SST2_VICTIM]
    command += [str(data / "sst2/train.parquet"), "--test", str(TEST), *context.args]
    started, out = time.perf_counter(), harness.OUT / name
    peak = harness.peak_megabytes([*command, "--out", out])
    print((out / "hardening/summary.md").read_text("utf-8"))
    print(f"{(time.perf_counter() - started) / 60:.1f} minutes, and {peak:.0f} MB at most.")


@app.command()
def again(name: str, attack: str, rows: Annotated[int, typer.Option()] = 100) -> None:
    """The worst case of scalpel and ATTACK, on the first rows that `train` judged NAME on."""
    folder, test = harness.OUT / name, pd.read_parquet(TEST)
    judged = store.read_table(folder / "hardening/after/outcomes.parquet", "outcomes").to_pandas()
    judged = judged[judged["row"].isin(harness.sampled(TEST, rows))]
    left, file = judged[judged["status"] == "failed"], harness.OUT / f"{name}-{attack}.parquet"
    test.iloc[left["row"]].to_parquet(file, index=False)
    flags = ["--attack", attack, "--max-edits", 1, "--verify", "none", "--no-noise"]
    result = harness.attack(f"{name}-{attack}", folder, file, *flags)
    counts = (len(left), int((result.outcomes["status"] == "failed").sum()))
    cells = [*(str(Rate(count, len(judged))) for count in counts), f"{result.seconds:.0f}"]
    harness.report(name, ["Attack", "Under scalpel", "Under both", "Seconds"], [[attack, *cells]])


if __name__ == "__main__":
    app()
