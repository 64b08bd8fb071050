"""The arguments of `subvert harden`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from subvert.cli import options
from subvert.settings.audit import HardeningSettings

_USUAL = HardeningSettings()


@options.with_flags(without=("own_predictions", "overwrite"))
def harden(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="A new or empty folder for the model.")],
    test: Annotated[
        str | None, typer.Option(help="Rows to judge on. Default: some held out of DATA.")
    ] = None,
    rounds: Annotated[int, typer.Option(help="Of attacking and training.")] = _USUAL.rounds,
    rows_per_round: int = _USUAL.rows_per_round,
    training_queries: Annotated[
        int, typer.Option(help="Cap on queries for a training target.")
    ] = _USUAL.training_queries,
    learning_rate: Annotated[float | None, typer.Option(help="Default: by model width.")] = None,
    batch_size: int = _USUAL.batch_size,
    max_length: Annotated[int, typer.Option(help="Tokens trained on.")] = _USUAL.max_length,
    **flags: Any,
) -> None:
    """Train a model against attacks on DATA, and judge it by a fresh attack on other rows.

    --attack, --limit (default: 200) and --split are of that judging. --max-edits defaults to 1.
    """
    from subvert.jobs.source import Source

    settings = options.settings_of(flags)
    plan = HardeningSettings.parse(
        {
            "rounds": rounds,
            "rows_per_round": rows_per_round,
            "training_queries": training_queries,
            "learning_rate": learning_rate,
            "batch_size": batch_size,
            "max_length": max_length,
        }
    )
    source = Source(data, settings.changed(split=None), "train")
    held_out = None if test is None else Source(test, settings)

    from subvert.jobs.harden import run_harden
    from subvert.jobs.terminal import Terminal

    print(run_harden(model, source, held_out, settings, plan, out, Terminal()).markdown)
    print(f"Wrote the model to {out}, and its audits to {out / 'hardening'}.")
