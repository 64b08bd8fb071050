"""Whether one scalpel command gives the same outcomes cold, warm, and killed and resumed."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import harness
import pandas as pd
import typer

from subvert.storage import store

COLUMNS = ["status", "adversarial_text", "queries", "forward_passes", "backward_passes"]


def main(data: Path, rows: int = 60, model: str = harness.SST2_VICTIM) -> None:
    """DATA is a folder with sst2/test.parquet. Exits with 1 if any outcome differs."""
    folder = harness.OUT / "repeats"
    shutil.rmtree(folder, ignore_errors=True)

    def start(name: str, cache: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "subvert", "attack", model, data / "sst2/test.parquet"]
        command += ["--limit", rows, "--no-check-meaning", "--out", folder / name]
        environment = os.environ | {"SUBVERT_CACHE": str(folder.resolve() / cache)}
        return subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=environment)

    def run(name: str, cache: str) -> tuple[pd.DataFrame, float]:
        started = time.perf_counter()
        if start(name, cache).wait():
            sys.exit(f"The {name} run failed.")
        outcomes = store.read_table(folder / name / "outcomes.parquet", "outcomes").to_pandas()
        return outcomes.set_index("row")[COLUMNS].astype(str), time.perf_counter() - started

    runs = {"cold": run("cold", "cache"), "warm": run("warm", "cache")}
    killed = start("resumed", "other-cache")
    time.sleep(0.6 * runs["cold"][1])
    if killed.poll() is not None:
        sys.exit("The third run ended before it could be killed. Run this again.")
    killed.kill()
    killed.wait()
    runs["resumed"] = run("resumed", "other-cache")
    cold = runs["cold"][0]
    differing = {name: len(cold.compare(outcomes)) for name, (outcomes, _) in runs.items()}
    table = [[name, str(differing[name]), f"{runs[name][1]:.0f}"] for name in runs]
    harness.report(f"Repeats of {rows} rows", ["Run", "Rows unlike the cold run", "Seconds"], table)
    sys.exit(int(any(differing.values())))


if __name__ == "__main__":
    typer.run(main)
