"""Run the real command in a process of its own, and read back what it did."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import pandas as pd
import records

from subvert.reporting import rates
from subvert.reporting.markdown import markdown
from subvert.reporting.sheet import Sheet
from subvert.storage import store
from subvert.tasks.reading import read_corpus

SST2_VICTIM = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CONLL_VICTIM = "dslim/bert-base-NER"
OUT = Path("results/measurements")
HEADINGS = ("Success", "Edits", "Queries", "Work", "Proxy passes", "Seconds", "Peak MB")


def passes(outcomes: pd.DataFrame) -> pd.Series:
    """Forward, backward and partial ones, for each attacked target."""
    return rates.spent(rates.first_right(outcomes), *rates.WORK)


@dataclass(frozen=True)
class Result:
    outcomes: pd.DataFrame
    seconds: float  # of the processor, for the whole command
    peak_mb: float
    about: dict[str, Any]

    @property
    def attacked(self) -> pd.DataFrame:
        return rates.first_right(self.outcomes)

    @property
    def passes(self) -> pd.Series:
        return passes(self.outcomes)

    @property
    def edits(self) -> float:
        return self.outcomes["edit_distance"].mean()

    def cells(self) -> list[str]:
        means = (self.attacked["queries"], self.passes, self.attacked["proxy_passes"])
        return [
            *(str(rates.success_rate(self.outcomes)), f"{self.edits:.2f}"),
            *(f"{column.mean():.1f}" for column in means),
            *(f"{self.seconds:.1f}", f"{self.peak_mb:.0f}"),
        ]


class Usage(NamedTuple):
    seconds: float  # of the processor
    peak_mb: float


def run(
    command: Sequence[object],
    cwd: Path | None = None,
    codes: Sequence[int] = (0,),
    **variables: str,
) -> Usage:
    """Run a command to its end, which must be with one of the exit codes."""
    arguments = [str(part) for part in command]
    process = subprocess.Popen(
        arguments, cwd=cwd, stdout=subprocess.DEVNULL, env=os.environ | variables
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in codes:
        sys.exit(f"Failed: {' '.join(arguments)}")
    seconds = usage.ru_utime + usage.ru_stime
    return Usage(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


@contextmanager
def empty_cache() -> Iterator[None]:
    """Make the calls inside pay for their one-off work."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SUBVERT_CACHE=folder):
        yield


def attack(name: str, model: object, data: object, *flags: object, **environment: str) -> Result:
    """`subvert attack`, with its outcomes kept under `name`."""
    command = [sys.executable, "-m", "subvert", "attack", model, data, *flags]
    command.append("--no-check-meaning")  # its model would count in the peak memory
    usage = run([*command, "--out", OUT / name, "--overwrite"], **environment)
    path = OUT / name / "outcomes.parquet"
    (about,) = store.read_metadata(path, "outcomes")["attacks"].values()
    return Result(store.read_table(path, "outcomes").to_pandas(), *usage, about)


def trained(name: str, base: str, data: Path, rows: int, *flags: object) -> Path:
    """Run `subvert train`, unless an earlier benchmark has made this model."""
    folder = OUT / "models" / name
    if not (folder / "config.json").exists():
        command = [sys.executable, "-m", "subvert", "train", base, data, "--limit", rows]
        run([*command, *flags, "--out", folder])
    return folder


def sampled(file: Path, limit: int | None = None) -> list[int]:
    """The numbers of the rows that `--limit` takes, in its order."""
    return [example.row for example in read_corpus(str(file)).sample(limit, seed=0).examples]


def split_test(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """SST-2's test rows: the 200 by which hardening's design was chosen, and the others."""
    file = data / "sst2/test.parquet"
    rows, order = pd.read_parquet(file), sampled(file)
    return rows.iloc[order[:200]], rows.iloc[order[200:]]


def short_rows(data: Path, count: int, longest: int) -> pd.DataFrame:
    """Take test rows that no choice has used. Trying every edit grows with the length squared."""
    rows = split_test(data)[1]
    return rows[rows["text"].str.len() <= longest].head(count)


def report(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], *notes: str) -> None:
    sheet = Sheet(title, headings, rows, 1, notes)
    print(markdown(sheet), flush=True)
    records.store(sheet)
