"""`subvert noise` on SST-2: whose time it takes, and whether its answers and rates are right."""

import time
from pathlib import Path
from typing import Any
from unittest import mock

import harness
import transformers
import typer

import subvert
from subvert.audit import noise_job
from subvert.models.victims.classifier import Classifier


def timed(owner: Any, name: str, seconds: dict[str, float]) -> Any:
    usual = getattr(owner, name)

    def call(*arguments: Any) -> Any:
        started, result = time.perf_counter(), usual(*arguments)
        seconds[name] = seconds.get(name, 0) + time.perf_counter() - started
        return result

    return mock.patch.object(owner, name, call)


def main(data: Path, rows: int = 500, draws: int = 2, checked: int = 1000) -> None:
    """DATA is a folder with sst2/test.parquet. `checked` texts also go to a plain pipeline."""
    seconds: dict[str, float] = {}
    given = {"limit": rows, "draws": draws, "quiet": True, "overwrite": True}
    with timed(Classifier, "_predict", seconds), timed(noise_job, "run_noise", seconds):
        found = subvert.noise(
            harness.SST2_VICTIM, data / "sst2/test.parquet", out=harness.OUT / "noise", **given
        )
    print(found.markdown)
    some = found.answers.sample(min(checked, len(found.answers)), random_state=0)
    said = transformers.pipeline("text-classification", harness.SST2_VICTIM)(
        list(some["noisy_text"])
    )
    same = sum(a["label"] == own for a, own in zip(said, some["noisy_prediction"], strict=True))
    print(
        f"{seconds['run_noise']:.0f} seconds with loading, of which the model's passes took "
        f"{seconds['_predict'] / seconds['run_noise']:.1%}. A plain pipeline gives the same answer "
        f"to {same} of {len(some)} sampled texts."
    )


if __name__ == "__main__":
    typer.run(main)
