"""The meaning check against model-labelled outcomes.

meaning_labels.jsonl names each sentence by its split and row, and holds only the edits, since SST-2
is not ours to pass on. A label says whether a reader, seeing through typos, would take the edited
text to say what the original says. The check was tuned on the outcomes marked `tuning` alone.
"""

from pathlib import Path

import harness
import pandas as pd
import typer

from subvert.meaning.settings import MeaningSettings
from subvert.metrics.meaning import MeaningKept
from subvert.records import Edit
from subvert.reporting.rates import Rate
from subvert.settings.run import Hardware
from subvert.text import apply_edits

LABELS = Path(__file__).with_name("meaning_labels.jsonl")
CHARACTER_ATTACKS = ("scalpel", "charmer", "cwba", "deepwordbug", "zeroe")


def main(data: Path, tuning: bool = False) -> None:
    """DATA is a folder with sst2/{train,test}.parquet."""
    rows = pd.read_json(LABELS, lines=True)
    rows = rows[rows["tuning"] == tuning].copy()
    texts = {s: pd.read_parquet(data / f"sst2/{s}.parquet")["text"] for s in ("train", "test")}
    rows["text"] = [texts[s][row] for s, row in zip(rows["split"], rows["row"], strict=True)]
    rows["adversarial_text"] = [
        apply_edits(text, [Edit(*edit) for edit in edits])
        for text, edits in zip(rows["text"], rows["edits"], strict=True)
    ]
    verdicts = MeaningKept(MeaningSettings(), Hardware()).measure(rows.to_dict("records"))
    rows["passed"] = verdicts["value"].to_numpy() == 1
    by_characters = rows["attack"].isin(CHARACTER_ATTACKS)
    groups = {
        "all": rows,
        "character attacks": rows[by_characters],
        "the others": rows[~by_characters],
    }
    table = []
    for name, group in groups.items():
        for verdict, value in (("kept", True), ("changed", False)):
            said, was = group["passed"] == value, group["kept"] == value
            rates = (Rate(int((said & was).sum()), int(total.sum())) for total in (said, was))
            table.append([f"{name}: {verdict}", *map(str, rates)])
    harness.report(
        f"The meaning check, {len(rows)} outcomes",
        ["Verdict", "Precision", "Recall"],
        table,
    )


if __name__ == "__main__":
    typer.run(main)
