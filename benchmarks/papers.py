"""CWBA and T-PGD with their default settings, on public victims and test rows."""

from pathlib import Path

import harness

from subvert.metrics.similarity import SentenceSimilarity
from subvert.settings.run import Hardware


def main(data: Path, rows: int = 100) -> None:
    """Attack a tagger of CoNLL-2003 with CWBA, and a classifier of SST-2 with T-PGD."""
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
