"""A full pass by each route: its time, and how far it moves the margin from the library's."""

import time
from pathlib import Path

import harness
import numpy as np
import typer

from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.settings.run import Hardware
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus


def main(data: Path, rows: int = 200, victim: str = harness.SST2_VICTIM) -> None:
    """DATA is a file of rows. With SUBVERT_ONEDNN=0, torch's own linear layers do the work."""
    table, exact = [], None
    for precision, route in (
        ("float32", "score_exactly"),
        ("float32", "score"),
        ("bfloat16", "score"),
    ):
        model = Classifier.load(victim, Runtime.choose(Hardware(precision=precision)))
        corpus = model.head.match_asking(model, read_corpus(str(data)), {}).corpus
        targets = targets_of(corpus.sample(rows, 0))
        asked = [model.questions(model.goal(target), [target.text])[0] for target in targets]
        operation, scheduler = getattr(model, route), model.runtime.scheduler()
        scheduler.map(operation, asked[:20])  # packs the weights
        started = time.perf_counter()
        margins = np.array([score.margin for score in scheduler.map(operation, asked)])
        milliseconds = 1000 * (time.perf_counter() - started) / len(asked)
        exact = margins if exact is None else exact
        errors = abs(margins - exact)
        name = "the library's" if route == "score_exactly" else "subvert's"
        table.append(
            [
                f"{name}, {precision}",
                f"{milliseconds:.1f}",
                f"{errors.mean():.2g}",
                f"{errors.max():.2g}",
            ]
        )
    harness.report("A full pass", ["Loop", "ms a text", "Mean error", "Largest error"], table)


if __name__ == "__main__":
    typer.run(main)
