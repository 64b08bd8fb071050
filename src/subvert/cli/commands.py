"""The commands that take a model. Each declares its arguments, calls the API, and prints."""

from pathlib import Path
from typing import Annotated, Any

import typer

import subvert
from subvert.attacks.tricks.settings import TrickSettings
from subvert.cli import display, options
from subvert.cli.options import FunctionOptions
from subvert.hardening.settings import HardeningSettings
from subvert.noisy_text.settings import NoiseSettings
from subvert.operations.options import (
    NOISE_OPTIONS,
    TRICK_OPTIONS,
    AttackOptions,
    DataOptions,
    SearchOptions,
    ZeroShotOptions,
)
from subvert.settings.run import Hardware
from subvert.tasks.goal_scope import GoalOptions
from subvert.training.settings import TrainingSettings
from subvert.workflow.scaffold import write_workflow


@options.with_flags(*options.SHARED, ZeroShotOptions, FunctionOptions)
def attack(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The folder for the outcomes and the report.")],
    proxy: options.Proxy = None,
    **flags: Any,
) -> None:
    """Audit a model on a file: attack its rows, and write a report."""
    given = options.given(flags)
    display.summary(audit := subvert.attack(model, data, out=out, proxy=proxy, **given))
    print(f"Wrote {out / 'report.html'}, with summary.json and outcomes.parquet beside it.")
    display.exit_if_no_result(audit)


@options.with_flags(
    SearchOptions, GoalOptions, Hardware, ZeroShotOptions, without=["from_label", "worst_case"]
)
def try_text(
    model: options.Model,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="In a pair, the hypothesis.")],
    premise: Annotated[str | None, typer.Option(help="The other text of a pair.")] = None,
    proxy: options.Proxy = None,
    **flags: Any,
) -> None:
    """Attack what a model says of one text, and show the change."""
    row = {"text": text} if premise is None else {"premise": premise, "hypothesis": text}
    given = {**options.given(flags), "check_meaning": False, "noise": False, "quiet": True}
    display.examples(audit := subvert.attack(model, [row], proxy=proxy, **given))
    display.exit_if_no_result(audit)


@options.with_flags(
    NoiseSettings, ZeroShotOptions, FunctionOptions, only=NOISE_OPTIONS, without=["max_calls"]
)
def noise(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The folder for noise.parquet and its table.")],
    **flags: Any,
) -> None:
    """Measure what everyday typos and simple disguises cost. There is no search."""
    display.sheet(subvert.noise(model, data, out=out, **options.given(flags)).sheet)
    print(f"Wrote {out / 'noise.md'}, with noise.json and noise.parquet beside it.")


@options.with_flags(TrickSettings, ZeroShotOptions, FunctionOptions, only=TRICK_OPTIONS)
def tricks(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The folder for tricks.json and its table.")],
    **flags: Any,
) -> None:
    """Find one change, such as a few added words, that gets many texts past a model."""
    display.sheet(subvert.tricks(model, data, out=out, **options.given(flags)).sheet)
    print(f"Wrote {out / 'tricks.json'}, with tricks.md beside it.")


@options.with_flags(HardeningSettings, *options.SHARED, without=["own_predictions", "overwrite"])
def harden(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the model.")],
    test: Annotated[
        str | None, typer.Option(help="Rows to judge on. Default: some held out of DATA.")
    ] = None,
    unlabelled: Annotated[
        str | None, typer.Option(help="More texts to train on, which the model labels.")
    ] = None,
    kind: options.Kinds = None,
    **flags: Any,
) -> None:
    """Train a model against attacks on DATA, and judge it by a fresh attack on other rows.

    --attack, --limit (default: 200) and --split apply to that attack. --max-edits defaults to 1.
    Exits with 1, and writes no model, if it would lose more than --max-clean-loss.
    """
    training, rest = options.given(flags, HardeningSettings), options.given(flags, AttackOptions)
    rows: dict[str, Any] = {"test": test, "unlabelled": unlabelled, "kind": kind or ()}
    try:
        print(subvert.harden(model, data, out=out, training=training, **rows, **rest).markdown)
    except subvert.TooMuchCleanLoss as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
    print(f"Wrote the model to {out}, and its audits to {out / 'hardening'}.")


@options.with_flags(
    TrainingSettings, DataOptions, Hardware, only=["seed"], without=["map_label", "own_predictions"]
)
def train(
    base_model: Annotated[
        str,
        typer.Argument(metavar="BASE_MODEL", help="A pretrained model: a hub id or a folder."),
    ],
    data: options.Data,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the model.")],
    **flags: Any,
) -> None:
    """Fine-tune a victim or a proxy. The data's columns decide the task."""
    training, rest = options.given(flags, TrainingSettings), options.given(flags, AttackOptions)
    done = subvert.train(base_model, data, out=out, training=training, **rest)
    print(f"Wrote {out}: {done['task']}, {len(done['labels'])} labels, {done['rows']} rows.")


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    update: Annotated[
        bool, typer.Option("--update", help="Replace DIR's rules and scripts with this version's.")
    ] = False,
) -> None:
    """Write the Snakemake workflow, ready to run on the bundled sample."""
    if kept := write_workflow(folder, update):
        print(f"The files that were replaced are in {kept}.")
    print(f"Wrote the workflow to {folder}. In there, run: snakemake --cores all")
