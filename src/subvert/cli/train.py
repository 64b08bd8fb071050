"""The arguments of `subvert train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from subvert.cli import options
from subvert.settings.run import TrainingSettings

_DEFAULTS = TrainingSettings()


@options.with_flags("Data", "Hardware", "seed", without=("map_label", "own_predictions"))
def train(
    base_model: Annotated[
        str,
        typer.Argument(metavar="BASE_MODEL", help="A pretrained encoder: a hub id or a folder."),
    ],
    data: options.Data,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the model.")],
    epochs: Annotated[float | None, typer.Option(help="Default: 3, or 5 for tagging.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Default: by model width.")] = None,
    batch_size: int = _DEFAULTS.batch_size,
    max_length: Annotated[int, typer.Option(help="Tokens kept of a row.")] = _DEFAULTS.max_length,
    **flags: Any,
) -> None:
    """Fine-tune a victim or a proxy. The data's columns decide the task."""
    from subvert.data.examples import read_corpus
    from subvert.jobs.terminal import Terminal

    shared, terminal = options.settings_of(flags), Terminal()
    settings = TrainingSettings.parse(
        {
            "epochs": epochs,
            "learning_rate": learning_rate,
            "batch_size": batch_size,
            "max_length": max_length,
            "limit": shared.limit,
        }
    )
    corpus = read_corpus(data, shared.split or "train", shared.layout)
    for line in corpus.reading():
        terminal.note(line)
    if unlabelled := sum(not (example.label or example.tags) for example in corpus.examples):
        terminal.note(f"Leaving out {unlabelled} rows whose label is empty or -1")
    if corpus.minus_ones and not corpus.declared_labels:
        terminal.note("If -1 is a class, give it another name in the data.")

    from subvert.models.runtime import Runtime
    from subvert.training.finetune import fine_tune

    bar = terminal.bar()
    task = bar.add_task("training", total=None)

    def show(done: int, steps: int) -> None:
        bar.start()  # not sooner, or an error in the input would print under an empty bar
        bar.update(task, completed=done, total=steps)

    try:
        done = fine_tune(
            base_model, corpus, out, settings, shared.seed, Runtime.choose(shared), show
        )
    finally:
        if bar.live.is_started:
            bar.stop()
    print(f"Wrote {out}: {done['task']}, {len(done['labels'])} labels, {done['rows']} rows.")
