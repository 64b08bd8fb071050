"""Scalpel, Charmer, CWBA and TextAttack's DeepWordBug, on the same SST-2 rows in one run."""

import tempfile
from pathlib import Path

import harness
import numpy as np
import rival
import typer
from matplotlib.figure import Figure

SHIPPED, DYNAMIC = "DeepWordBug, as shipped", "DeepWordBug, dynamic padding"


def main(data: Path, rows: int = 100, shipped_rows: int = 20, precision: str = "float32") -> None:
    """DATA is a folder with sst2/test.parquet. TextAttack as shipped gets the first few rows.

    --precision is that of the race between scalpel and charmer. All else runs in float32.
    """
    rival.install()
    sst2 = (harness.SST2_VICTIM, data / "sst2/test.parquet", "--limit", rows)
    with tempfile.TemporaryDirectory() as cache:
        results = {
            name: harness.attack("scalpel-sst2", *sst2, SUBVERT_CACHE=cache)
            for name in ("scalpel, cold cache", "scalpel")
        }
    results["cwba"] = harness.attack("cwba-sst2", *sst2, "--attack", "cwba")
    targets = results["scalpel"].outcomes[["text", "label"]]
    results[DYNAMIC] = rival.attack("deepwordbug", targets, "dynamic")
    results[SHIPPED] = rival.attack("deepwordbug", targets.head(shipped_rows), "shipped")
    results["scalpel, float32"] = results.pop("scalpel")
    for name in ("charmer",) if precision == "float32" else ("scalpel", "charmer"):
        flags = ("--attack", name, "--precision", precision)
        results[f"{name}, {precision}"] = harness.attack(f"{name}-sst2-{precision}", *sst2, *flags)

    ours, charmer = (results[f"{name}, {precision}"] for name in ("scalpel", "charmer"))
    cold = results["scalpel, cold cache"]
    harness.report(
        "Character attacks on SST-2",
        ["Attack", *harness.HEADINGS, "Seconds a success"],
        [[name, *r.cells(), f"{r.seconds_per_success:.2f}"] for name, r in results.items()],
        harness.against(ours, charmer),
        f"From a cold cache, scalpel's one-off work took {cold.about['one_off_seconds']} seconds "
        f"and {cold.about['one_off_passes']} passes.",
    )
    shown = ("scalpel, float32", f"charmer, {precision}", "cwba", DYNAMIC)
    draw({name: results[name] for name in shown}, harness.OUT / "success_by_passes.png")


def draw(results: dict[str, harness.Result], path: Path) -> None:
    """The share of targets that a search had broken by the time it had spent so many passes."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    budgets = np.geomspace(3, max(result.passes.max() for result in results.values()), 400)
    for name, result in results.items():
        spent = np.sort(result.passes[result.attacked["status"] == "success"])
        share = 100 * np.searchsorted(spent, budgets, side="right") / len(result.attacked)
        axes.step(budgets, share, where="post", label=f"{name} ({result.edits:.1f} edits)")
    axes.set(xscale="log", xlabel="Budget of victim passes for a sentence", ylabel="Success (%)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    typer.run(main)
