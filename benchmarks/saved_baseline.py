"""A gate that attacks its baseline, and the same gate against the audit that this left."""

import shutil
import time
from pathlib import Path

import harness
import typer

import subvert


def main(data: Path, rows: int = 50) -> None:
    """DATA is a folder with sst2/test.parquet. The model is its own baseline."""
    folder, model, table = harness.OUT / "gates", harness.SST2_VICTIM, []
    shutil.rmtree(folder, ignore_errors=True)
    source, given = data / "sst2/test.parquet", {"limit": rows, "quiet": True}
    subvert.gate(model, source, min_clean_accuracy=0, **given)  # fills the caches for both
    for name, baseline in {"model": model, "saved": folder / "model/baseline"}.items():
        started = time.process_time()
        verdict = subvert.gate(model, source, baseline=baseline, out=folder / name, **given)
        figures = "; ".join(str(check.candidate) for check in verdict.checks)
        table.append([name, verdict.decision, figures, f"{time.process_time() - started:.1f}"])
    harness.report("Two gates", ["Baseline", "Verdict", "Figures", "Processor seconds"], table)


if __name__ == "__main__":
    typer.run(main)
