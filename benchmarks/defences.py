"""Each defence under random noise, and against a scalpel whose queries go through it."""

from pathlib import Path

import harness
import typer

import subvert
from subvert.reporting.noise_loss import is_right

DEFENCES = [[], ["unicode"], ["spelling"], ["unicode", "spelling"]]
KINDS = ["keyboard", "misspelling", "lookalike", "leetspeak"]


def main(data: Path, rows: int = 40, noise_rows: int = 300, rate: float = 0.3) -> None:
    """DATA is a folder with sst2/test.parquet."""
    test, table = data / "sst2/test.parquet", []
    for defence in DEFENCES:
        name = " and ".join(defence) or "none"
        given = {"defence": defence, "quiet": True, "overwrite": True}
        noise = {"kind": KINDS, "rate": [rate], "draws": 1, "out": harness.OUT / f"{name}-noise"}
        answers = subvert.noise(
            harness.SST2_VICTIM, test, limit=noise_rows, **noise, **given
        ).answers
        attack = {
            "max_edits": 1,
            "verify": "none",
            "noise": False,
            "check_meaning": False,
            "out": harness.OUT / name,
        }
        audit = subvert.attack(harness.SST2_VICTIM, test, limit=rows, **attack, **given)
        clean = is_right(answers, "prediction").mean()
        noisy = is_right(answers).groupby(answers["kind"]).mean()[KINDS]
        work = harness.passes(audit.outcomes).mean()
        shares = [f"{share:.1%}" for share in (clean, *noisy)]
        table.append([name, *shares, str(audit.accuracy_under_attack), f"{work:.0f}"])
    harness.report("Defences", ["Defence", "Clean", *KINDS, "One edit", "Work"], table)


if __name__ == "__main__":
    typer.run(main)
