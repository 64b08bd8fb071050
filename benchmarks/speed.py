"""This checkout beside an earlier commit, in one run, with default settings."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
import pandas as pd
import typer

CASES = ("sst2", "reviews", "conll2003", "deepwordbug", "pwws", "cwba", "tpgd")
REVIEW_WORDS = (100, 300)


def main(
    data: Path,
    commit: str = "1e14e83",
    case: list[str] | None = None,
    rows: int = 100,
    review_rows: int = 30,
) -> None:
    """DATA is a folder of `<name>/{train,test}.parquet`, with sst2, imdb and conll2003.

    The first three cases are scalpel's. Each side starts from an empty cache.
    """
    earlier, table = {"PYTHONPATH": str(checked_out(commit) / "src")}, []
    for name in case or CASES:
        arguments = list(arguments_of(name, data, rows, review_rows))
        with tempfile.TemporaryDirectory() as cache:
            old = harness.attack(
                f"{name}-{commit}", *arguments, SUBVERT_CACHE=f"{cache}/a", **earlier
            )
            new = harness.attack(f"{name}-now", *arguments, SUBVERT_CACHE=f"{cache}/b")
        ratios = f"{old.seconds / new.seconds:.1f}", f"{old.cold_seconds / new.cold_seconds:.1f}"
        table.append([f"{name}, {commit}", *old.cells(), f"{old.cold_seconds:.1f}", "", ""])
        table.append([f"{name}, now", *new.cells(), f"{new.cold_seconds:.1f}", *ratios])
    headings = ["Run", *harness.HEADINGS, "With one-off work", "Times as fast", "From cold"]
    harness.report(f"Beside {commit}", headings, table)


def checked_out(commit: str) -> Path:
    folder = (harness.OUT / commit).absolute()
    archive = folder.with_suffix(".tar")
    archive.parent.mkdir(parents=True, exist_ok=True)
    root = Path(__file__).resolve().parents[1]
    subprocess.run(["git", "archive", "--output", archive, commit, "src"], cwd=root, check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def arguments_of(case: str, data: Path, rows: int, review_rows: int) -> Iterator[object]:
    if case == "conll2003":
        yield from (harness.CONLL_VICTIM, data / "conll2003/test.parquet", "--limit", rows)
    elif case == "reviews":
        reviews = pd.read_parquet(data / "imdb/test.parquet")
        fitting = reviews["text"].str.split().str.len().between(*REVIEW_WORDS)
        reviews[fitting].to_parquet(path := harness.OUT / "reviews.parquet", index=False)
        yield from (harness.SST2_VICTIM, path, "--limit", review_rows)
    else:
        yield from (harness.SST2_VICTIM, data / "sst2/test.parquet", "--limit", rows)
        yield from ("--attack", "scalpel" if case == "sst2" else case)
    if case == "tpgd":
        base, train = "distilbert/distilbert-base-uncased", data / "sst2/train.parquet"
        yield from ("--proxy", harness.trained("distilbert-sst2", base, train, rows=600))


if __name__ == "__main__":
    typer.run(main)
