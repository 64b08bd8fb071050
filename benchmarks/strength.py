"""How near scalpel comes to the best, on SST-2: beside Charmer, and on scores alone."""

from enum import StrEnum
from pathlib import Path

import harness
import torch
import typer
from matplotlib.figure import Figure

import subvert
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier

EFFORTS = ((8, 8), (20, 20), (60, 40), (180, 80))  # first_tries and tries; the third is the default


class Part(StrEnum):
    CHARMER = "charmer"
    FUNCTION = "function"


def main(data: Path, part: Part, rows: int = 100, victim: str = harness.SST2_VICTIM) -> None:
    """DATA is a folder with sst2/test.parquet."""
    parts = {Part.CHARMER: beside_charmer, Part.FUNCTION: as_a_function}
    parts[part](victim, data / "sst2/test.parquet", rows)


def beside_charmer(victim: str, data: Path, rows: int) -> None:
    """Also draws edits against work."""
    results = {}
    for first, later in EFFORTS:
        flags = ("--set", f"scalpel.first_tries={first}", "--set", f"scalpel.tries={later}")
        results[f"scalpel, {first} and {later} tries"] = harness.attack(
            f"scalpel-{first}", victim, data, "--limit", rows, *flags
        )
    ours = list(results.values())
    results["charmer"] = charmer = harness.attack(
        "charmer", victim, data, "--limit", rows, "--attack", "charmer"
    )
    table = [[name, *result.cells()] for name, result in results.items()]
    harness.report(
        "Edits and work", ["Attack", *harness.HEADINGS], table, harness.against(ours[2], charmer)
    )

    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([r.passes.mean() for r in ours], [r.edits for r in ours], "o-", label="scalpel")
    axes.annotate(
        "default", (ours[2].passes.mean(), ours[2].edits), (6, 6), textcoords="offset points"
    )
    axes.plot(charmer.passes.mean(), charmer.edits, "s", label="charmer")
    axes.axhline(charmer.edits, color="C1", linestyle=":")
    axes.set(xscale="log", xlabel="Work for a sentence, in passes", ylabel="Edits in a success")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(harness.OUT / "edits_by_work.png", dpi=130)


def as_a_function(victim: str, data: Path, rows: int) -> None:
    """The attack sees nothing of the model but these scores."""
    model = Classifier.load(victim, Runtime.choose())

    @torch.no_grad()
    def scores(texts: list[str]) -> list[list[float]]:
        batch = model.pad([encoding.tokens for encoding in model.subwords.encode(texts)])
        return model.logits(batch)[:, 0].double().softmax(-1).tolist()

    table = []
    for name, cap in (("scalpel", None), ("scalpel", 1), ("deepwordbug", None), ("deepwordbug", 1)):
        options = {"attack": name, "limit": rows, "max_edits": cap, "check_meaning": False}
        audit = subvert.attack(
            scores, data, labels=model.labels, quiet=True, verify="none", **options
        )
        sent = audit.summary["calls"] / max(1, audit.success_rate.total)
        figures = (audit.success_rate, audit.accuracy_under_attack)
        edits = audit.outcomes["edit_distance"].mean()
        table.append([name, str(cap or "none"), *map(str, figures), f"{edits:.2f}", f"{sent:.1f}"])
    headings = [
        "Attack",
        "Cap on edits",
        "Success",
        "Accuracy under attack",
        "Edits",
        "Texts sent a target",
    ]
    harness.report("The victim as a function", headings, table)


if __name__ == "__main__":
    typer.run(main)
