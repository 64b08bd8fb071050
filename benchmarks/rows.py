"""Time and memory of `subvert attack` against the count of rows, on a tiny model."""

import time

import harness
import pandas as pd
import synthetic
import typer

from subvert.models.hardware.runtime import Runtime
from subvert.tasks.reading import read_corpus

WORDS = 12


def main(rows: int = 1000, attack: str = "scalpel", max_queries: int = 5) -> None:
    """Runs ROWS, and ten times as many."""
    folder = harness.OUT / "models/synthetic-tiny"
    base = synthetic.base(folder / "base", layers=2, width=32, vocabulary=2000)
    model = synthetic.victim(folder / "victim", base, Runtime.choose(), learning_rate=5e-3)
    examples = read_corpus(synthetic.TRAIN).examples
    # Each pass over the sample takes other words, so that no cache meets a text twice.
    texts = [
        " ".join(words[start : start + WORDS])
        for start in range(WORDS * 4)
        for words in (example.text.split() for example in examples)
        if len(words) >= start + WORDS
    ]
    data = harness.OUT / "rows.parquet"
    pd.DataFrame({"text": texts[: 10 * rows]}).to_parquet(data)
    table = []
    for count in (rows, 10 * rows):
        started = time.perf_counter()
        flags = ("--limit", count, "--attack", attack, "--max-queries", max_queries)
        result = harness.attack("rows", model, data, *flags)
        whole, each = time.perf_counter() - started, 1000 * result.seconds / len(result.outcomes)
        figures = (f"{result.passes.sum()}", f"{whole:.0f}", f"{each:.1f}", f"{result.peak_mb:.0f}")
        table.append([str(len(result.outcomes)), *figures])
    headings = ["Rows", "Passes", "Seconds, whole command", "Attack, ms a row", "Peak MB"]
    harness.report(f"{attack} on a tiny model", headings, table)


if __name__ == "__main__":
    typer.run(main)
