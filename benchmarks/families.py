"""Scalpel beside Charmer on newer families, each made an SST-2 classifier by `subvert train`."""

from pathlib import Path
from typing import Annotated

import harness
import transformers
import typer

BASES = ["answerdotai/ModernBERT-base", "HuggingFaceTB/SmolLM2-135M-Instruct"]


def confirmed(model: Path, result: harness.Result) -> str:
    """By a plain pipeline, one text at a time."""
    flips = result.outcomes.dropna(subset="adversarial_text")
    said = transformers.pipeline("text-classification", str(model))(list(flips["adversarial_text"]))
    agreeing = sum(a["label"] != label for a, label in zip(said, flips["label"], strict=True))
    return f"{agreeing}/{len(flips)}"


def main(
    data: Path,
    base: Annotated[list[str] | None, typer.Option()] = None,
    rows: int = 50,
    charmer_rows: int = 20,
    training_rows: int = 1000,
) -> None:
    """DATA is a folder with sst2/{train,test}.parquet."""
    for name in base or BASES:
        short, test = name.rpartition("/")[2], data / "sst2/test.parquet"
        model = harness.trained(f"sst2-{short}", name, data / "sst2/train.parquet", training_rows)
        flags = ["--no-noise", "--limit"]
        results = {"scalpel": harness.attack(f"{short}-scalpel", model, test, *flags, rows)}
        notes = []
        if charmer_rows:
            flags = ["--attack", "charmer", *flags, charmer_rows]
            results["charmer"] = charmer = harness.attack(f"{short}-charmer", model, test, *flags)
            notes.append(harness.against(results["scalpel"].on_rows_of(charmer), charmer))
        table = [[attack, *r.cells(), confirmed(model, r)] for attack, r in results.items()]
        harness.report(name, ["Attack", *harness.HEADINGS, "Confirmed"], table, *notes)


if __name__ == "__main__":
    typer.run(main)
