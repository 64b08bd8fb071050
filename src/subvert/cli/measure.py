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
    overrides = options.parse_overrides(assignments or [], [options.METRICS_KEY])
    asked = [*(metrics or []), *overrides[options.METRICS_KEY]]
    chosen = options.chosen_metrics(asked, options.metric_models(overrides))
    hardware = Hardware.parse({"device": device})

    from subvert.cli.results import Results

    results = Results(folder)
    results.measure(chosen, hardware)
    results.show()
