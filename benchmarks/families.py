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


def victim(base: str, data: Path) -> Path:
    name = f"sst2-{base.rpartition('/')[2]}"
    return harness.trained(name, base, data / "sst2/train.parquet", 1000, "--epochs", 1)


def main(
    data: Path,
    base: Annotated[list[str] | None, typer.Option()] = None,
    rows: int = 20,
    longest: int = 60,
) -> None:
    """Attack short test sentences with no cap. Charmer's work grows with their length."""
    harness.OUT.mkdir(parents=True, exist_ok=True)
    harness.short_rows(data, rows, longest).to_parquet(file := harness.OUT / "families.parquet")
    table, notes = [], [f"The rows are {rows} SST-2 sentences of at most {longest} characters."]
    for name in base or BASES:
        model, short, results = victim(name, data), name.rpartition("/")[2], []
        for attack in ("scalpel", "charmer"):
            flags = "--attack", attack, "--no-noise"
            results.append(result := harness.attack(f"{short}-{attack}", model, file, *flags))
            broken = f"{result.outcomes['edit_distance'].count()}/{len(result.attacked)}"
            cost = f"{result.edits:.2f}", f"{result.passes.mean():,.0f}"
            table.append([short, attack, broken, *cost, confirmed(model, result)])
        scalpel, charmer = results
        notes.append(
            f"On {short}, scalpel makes {scalpel.edits / charmer.edits:.2f} times Charmer's "
            f"edits, with {charmer.passes.mean() / scalpel.passes.mean():.0f} times less work."
        )
    headings = ["Model", "Attack", "Broken", "Edits", "Passes", "Confirmed by a pipeline"]
    harness.report("Newer families", headings, table, *notes)
