"""What is left to do after a kill, as a share of an undisturbed run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import pandas as pd
import psutil
import typer

SHARE = 0.7


class Run:
    """Its clock is processor time, and starts when the journal appears."""

    def __init__(self, command: list[str], out: Path) -> None:
        self._journal = out / "progress.jsonl"
        resumed = self._journal.exists()
        self._process = psutil.Popen([*command, "--out", out], stderr=subprocess.PIPE, text=True)
        if resumed:
            next(line for line in self._process.stderr if line.startswith("Going on"))
        while not self._journal.exists() and self._process.poll() is None:
            time.sleep(0.01)
        self._start = self._clock()

    def seconds_until(self, limit: float) -> float:
        """It is killed then, unless it has written its outcomes sooner."""
        outcomes = self._journal.with_name("outcomes.parquet")
        while (seconds := self._clock() - self._start) < limit and not outcomes.exists():
            if self._process.poll() is not None:
                sys.exit(self._process.stderr.read())
            time.sleep(0.05)
        self._process.kill()
        self._process.wait()
        return seconds

    def _clock(self) -> float:
        return sum(self._process.cpu_times()[:2])


def main(model: str, data: str, attack: str = "scalpel", rows: int = 200) -> None:
    command = [sys.executable, "-m", "subvert", "attack", model, data, "--attack", attack]
    command += ["--limit", str(rows), "--no-check-meaning"]
    folders = [harness.OUT / f"resume/{name}" for name in ("whole", "killed")]
    shutil.rmtree(harness.OUT / "resume", ignore_errors=True)
    with tempfile.TemporaryDirectory() as caches:
        os.environ["SUBVERT_CACHE"] = f"{caches}/whole"
        whole = Run(command, folders[0]).seconds_until(float("inf"))
        os.environ["SUBVERT_CACHE"] = f"{caches}/killed"
        Run(command, folders[1]).seconds_until(SHARE * whole)
        kept = (folders[1] / "progress.jsonl").read_bytes().count(b"\n") - 1
        rest = Run(command, folders[1]).seconds_until(float("inf"))
    first, second = (pd.read_parquet(f / "outcomes.parquet")["adversarial_text"] for f in folders)
    same = (first.fillna("") == second.fillna("")).sum()
    harness.report(
        f"{attack}, killed at {SHARE:.0%} of its time",
        ["Whole run, s", "Outcomes kept", "Resumed, s", "Share", "Same texts"],
        [[f"{whole:.0f}", f"{kept}/{len(first)}", f"{rest:.0f}", f"{rest / whole:.0%}", str(same)]],
        "Processor seconds from cold caches, start-up aside.",
    )


if __name__ == "__main__":
    typer.run(main)
