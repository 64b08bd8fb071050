"""Scalpel beyond SST-2: topics, entities, and a victim that gives labels only."""

from enum import StrEnum
from pathlib import Path

import harness
import typer

from subvert.models.helper_models.names import MINILM


class Task(StrEnum):
    AG_NEWS = "ag_news"
    CONLL = "conll2003"
    LABELS = "labels"


def main(
    data: Path, task: Task, rows: int = 100, charmer_rows: int = 30, precision: str = "auto"
) -> None:
    """DATA is a folder of `<name>/{train,test}.parquet`, with ag_news, conll2003 and sst2."""
    results, notes = {}, []

    def run(name: str, victim: object, folder: str, *flags: object) -> harness.Result:
        test = data / folder / "test.parquet"
        results[name] = harness.attack(name, victim, test, *flags, "--precision", precision)
        return results[name]

    if task is Task.CONLL:
        run("scalpel-conll2003", harness.CONLL_VICTIM, task, "--limit", rows)
    elif task is Task.LABELS:
        base = "distilbert/distilroberta-base"
        victim = harness.trained("distilroberta-sst2", base, data / "sst2/train.parquet", 2400)
        run("scalpel-labels", victim, "sst2", "--limit", rows, "--proxy", harness.SST2_VICTIM)
    else:
        victim = harness.trained("minilm-ag_news", MINILM, data / "ag_news/train.parquet", 2000)
        ours = run("scalpel-ag_news", victim, task, "--limit", rows)
        flags = ("--limit", charmer_rows, "--attack", "charmer", "--set", "charmer.rounds=20")
        charmer = run("charmer-ag_news", victim, task, *flags)
        results["scalpel, on charmer's rows"] = ours = ours.on_rows_of(charmer)
        notes.append(harness.against(ours, charmer))
    table = [[name, *result.cells()] for name, result in results.items()]
    harness.report(f"Scalpel: {task}", ["Run", *harness.HEADINGS], table, *notes)


if __name__ == "__main__":
    typer.run(main)
