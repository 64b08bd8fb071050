"""CWBA and T-PGD with their default settings, on public victims and test rows."""

from pathlib import Path

import harness
import typer

from subvert.metrics.similarity import SentenceSimilarity
from subvert.settings.run import Hardware


def main(data: Path, rows: int = 100) -> None:
    """DATA is a folder of `<name>/{train,test}.parquet`, with sst2 and conll2003.

    CWBA on SST-2 is part of speed.py.
    """
    sst2, conll = data / "sst2/test.parquet", data / "conll2003/test.parquet"
    proxy = harness.trained(
        "bert-sst2", "google-bert/bert-base-uncased", data / "sst2/train.parquet", rows=2000
    )
    runs = {
        "cwba-conll2003": (harness.CONLL_VICTIM, conll, "--attack", "cwba"),
        "tpgd-sst2": (harness.SST2_VICTIM, sst2, "--attack", "tpgd", "--proxy", proxy),
    }
    table = []
    for name, arguments in runs.items():
        result = harness.attack(name, *arguments, "--limit", rows)
        successes = result.outcomes.query("status == 'success'").to_dict("records")
        similarity = SentenceSimilarity(SentenceSimilarity.Settings(), Hardware()).measure(
            successes
        )
        table.append([name, *result.cells(), f"{sum(similarity) / len(similarity):.3f}"])
    harness.report("The papers' attacks", ["Run", *harness.HEADINGS, "MiniLM similarity"], table)


if __name__ == "__main__":
    typer.run(main)
