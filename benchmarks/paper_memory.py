"""The memory and time that the paper preset's rows take in a job, beside any model.

Each split is stood in for by DATA's rows, repeated up to its size on the hub.
"""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import harness
import typer
from paper_sizes import ROWS

from subvert.settings.run import Hardware
from subvert.tasks.reading import read_corpus
from subvert.workflow.config.experiment import DataSpec
from subvert.workflow.jobs import DataJob
from subvert.workflow.running import JobContext
from subvert.workflow.steps.data import prepare_data, write_rows


def repeat(source: Path, rows: int, out: Path) -> None:
    corpus = read_corpus(str(source))
    write_rows(corpus, list(islice(cycle(corpus.examples), rows)), out)


def prepare(source: Path, task: str, out: Path) -> None:
    spec = DataSpec(task=task, test=str(source))
    job = DataJob(spec=spec, split="test").plain()
    prepare_data(JobContext(job, "", [], [out], Hardware(), out.parent))


def read(source: Path) -> None:
    """As training and `augment` do. The other jobs do less with their rows."""
    corpus = read_corpus(str(source)).labelled().sample(None, 0)
    corpus.without(replace(corpus, examples=corpus.examples[:1000]))


def _measured(work: Callable[..., None], *arguments: object) -> list[str]:
    with redirect_stdout(None):
        work(*arguments)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return [f"{megabytes:,.0f}", f"{time.process_time():.0f}"]


def in_a_process(work: Callable[..., None], *arguments: object) -> list[str]:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(_measured, (work, *arguments))


def main(
    data: Path,
    name: Annotated[list[str] | None, typer.Option(help="Only these data sets.")] = None,
    fewest_rows: Annotated[int, typer.Option(help="Smaller splits are left out.")] = 25_000,
) -> None:
    """DATA is a folder with NAME/train.parquet. Linux only."""
    table = []
    with tempfile.TemporaryDirectory() as folder:
        whole, prepared = Path(folder, "whole.parquet"), Path(folder, "prepared.parquet")
        for each in name or ROWS:
            source = data / each / "train.parquet"
            task = read_corpus(str(source)).task.value
            for split, rows in zip(("train", "test"), ROWS[each], strict=True):
                if rows >= fewest_rows:
                    in_a_process(repeat, source, rows, whole)
                    cells = in_a_process(prepare, whole, task, prepared)
                    cells += in_a_process(read, prepared)
                    table.append([f"{each}, {split}", f"{rows:,}", *cells])
    headings = ["Split", "Rows", "Prepare: MB", "Seconds", "Read: MB", "Seconds"]
    harness.report("Rows at their real sizes", headings, table)


if __name__ == "__main__":
    typer.run(main)
