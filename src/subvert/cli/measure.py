"""The arguments of `subvert measure`."""

from pathlib import Path
from typing import Annotated

import typer

from subvert.cli import options
from subvert.settings.run import Hardware


def measure(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `subvert attack` wrote.")
    ],
    metrics: options.Metrics = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
) -> None:
    """Add metrics to saved outcomes, and print the summary. No attack runs again."""
    models = options.metric_models(
        options.parse_overrides(assignments or [], [options.METRICS_KEY])
    )
    chosen = options.chosen_metrics(metrics or [], models)
    hardware = Hardware.parse({"device": device})

    from subvert.cli.results import Results

    results = Results(folder)
    results.measure(chosen, hardware)
    results.show()
