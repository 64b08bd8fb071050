"""Scalpel beyond SST-2: topics, entities, and a victim that gives labels only."""

from pathlib import Path

import harness
import typer

from subvert.settings.attacks import MINILM


def main(data: Path, rows: int = 100, charmer_rows: int = 30, precision: str = "float32") -> None:
    """DATA is a folder of `<name>/{train,test}.parquet`, with ag_news, conll2003 and sst2."""
    topics = harness.trained("minilm-ag_news", MINILM, data / "ag_news/train.parquet", 2000)
    reviews = harness.trained(
        "distilroberta-sst2", "distilbert/distilroberta-base", data / "sst2/train.parquet", 2400
    )
    news, sst2, conll = (data / name / "test.parquet" for name in ("ag_news", "sst2", "conll2003"))
    charmer = ("--attack", "charmer", "--set", "charmer.rounds=20")
    runs = {
        "scalpel-conll2003": (harness.CONLL_VICTIM, conll, "--limit", rows),
        "scalpel-labels": (reviews, sst2, "--limit", rows, "--proxy", harness.SST2_VICTIM),
        "scalpel-ag_news": (topics, news, "--limit", rows),
        "scalpel-ag_news-few": (topics, news, "--limit", charmer_rows),
        "charmer-ag_news-few": (topics, news, "--limit", charmer_rows, *charmer),
    }
    results = {
        name: harness.attack(name, *arguments, "--precision", precision)
        for name, arguments in runs.items()
    }
    harness.report(
        "Scalpel on other tasks",
        ["Run", *harness.HEADINGS],
        [[name, *result.cells()] for name, result in results.items()],
        harness.against(results["scalpel-ag_news-few"], results["charmer-ag_news-few"]),
    )


if __name__ == "__main__":
    typer.run(main)
