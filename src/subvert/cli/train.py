"""The arguments of `subvert train`."""

from pathlib import Path
from typing import Annotated

import typer

from subvert.cli import display, options
from subvert.settings.run import Hardware, TrainingSettings

_DEFAULTS = TrainingSettings()


def train(
    base_model: Annotated[
        str,
        typer.Argument(metavar="BASE_MODEL", help="A pretrained encoder: a hub id or a folder."),
    ],
    data: options.Data,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the model.")],
    limit: options.Limit = None,
    seed: options.Seed = 0,
    epochs: Annotated[float | None, typer.Option(help="Default: 3, or 5 for tagging.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Default: by model width.")] = None,
    batch_size: int = _DEFAULTS.batch_size,
    max_length: Annotated[int, typer.Option(help="Tokens kept of a row.")] = _DEFAULTS.max_length,
    split: options.Split = "train",
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Fine-tune a victim or a proxy. The data's columns decide the task."""
    from subvert.data.examples import read_corpus

    settings = TrainingSettings.parse(
        {
            "epochs": epochs,
            "learning_rate": learning_rate,
            "batch_size": batch_size,
            "max_length": max_length,
            "limit": limit,
        }
    )
    hardware = Hardware.parse({"device": device, "precision": precision})
    corpus = read_corpus(data, split)
    if unlabelled := sum(not (example.label or example.tags) for example in corpus.examples):
        display.note(f"Leaving out {unlabelled} rows whose label is empty or -1")

    from subvert.models.runtime import Runtime
    from subvert.training.finetune import fine_tune

    bar = display.progress_bar()
    task = bar.add_task("training", total=None)

    def show(done: int, steps: int) -> None:
        bar.start()  # not sooner, or an error in the input would print under an empty bar
        bar.update(task, completed=done, total=steps)

    try:
        done = fine_tune(base_model, corpus, out, settings, seed, Runtime.choose(hardware), show)
    finally:
        if bar.live.is_started:
            bar.stop()
    print(f"Wrote {out}: {done['task']}, {len(done['labels'])} labels, {done['rows']} rows.")
