"""Fine-tune one of the config's models."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from subvert.cache import digest
from subvert.data.examples import read_corpus
from subvert.models.runtime import Runtime
from subvert.settings.run import Hardware
from subvert.settings.workflow import ModelSpec
from subvert.training.finetune import fine_tune


def train_model(
    job: Mapping[str, Any], examples: str, out: Path, hardware: Hardware, scratch: Path, code: str
) -> None:
    model, seed = ModelSpec.parse(job["spec"]), job["seed"]

    def report(done: int, steps: int) -> None:
        if done % 25 == 0:
            print(f"step {done} of {steps}")

    runtime = Runtime.choose(hardware)
    corpus = read_corpus(examples)
    if model.skip_rows:
        ordered = corpus.labelled().sample(None, seed).examples
        corpus = replace(corpus, examples=ordered[model.skip_rows :])
    print(
        fine_tune(
            model.base or "",
            corpus,
            out,
            model.training,
            seed,
            runtime,
            report,
            scratch,
            digest(job, code),
        )
    )
