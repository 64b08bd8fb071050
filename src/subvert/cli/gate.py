"""The arguments of `subvert gate`."""

import tempfile
import traceback
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from subvert.cli import options
from subvert.settings.audit import GateSettings
from subvert.shortages import plain_message

Floor = Annotated[float | None, typer.Option(help="A floor, from 0 to 1.")]


class GateCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A mistyped flag ends the command before `gate` runs, and an old pass must not stay."""
        words = [part for arg in args for part in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", 1):  # not for --help
                from subvert.jobs import gate_folder

                for flag, folder in pairwise(words):
                    if flag == "--out":
                        gate_folder.withdraw(Path(folder).expanduser())
            raise


@options.with_flags(without=("own_predictions",))
def gate(
    candidate: Annotated[str, typer.Argument(metavar="CANDIDATE", help="A hub id or a folder.")],
    data: options.Data,
    baseline: Annotated[str | None, typer.Option(help="The model to compare with.")] = None,
    tolerance: Annotated[
        float, typer.Option(help="The loss of accuracy that still passes, from 0 to 1.")
    ] = GateSettings().tolerance,
    min_clean_accuracy: Floor = None,
    min_accuracy_under_attack: Floor = None,
    out: Annotated[Path | None, typer.Option(help="A folder for gate.md and the audits.")] = None,
    proxy: options.Proxy = None,
    **flags: Any,
) -> None:
    """Judge a model against a baseline or a floor, by default under one edit, and print Markdown.

    Exits with 0 for a pass, 1 for a regression, 2 for bad input and 3 if it is inconclusive.
    """
    from subvert.jobs import gate_folder
    from subvert.jobs.source import Source
    from subvert.tables.audit.verdict import Verdict

    with tempfile.TemporaryDirectory() as scratch:
        folder = out.expanduser() if out else Path(scratch)
        gate_folder.claim(folder, flags["overwrite"])
        settings = options.settings_of(flags)
        rules = GateSettings.parse(
            {
                "tolerance": tolerance,
                "min_clean_accuracy": min_clean_accuracy,
                "min_accuracy_under_attack": min_accuracy_under_attack,
            }
        )
        try:
            source = Source(data, settings)

            from subvert.jobs.gate import run_gate
            from subvert.jobs.terminal import Terminal

            verdict = run_gate(
                candidate, baseline, source, settings, rules, folder, proxy, Terminal()
            )
        except Exception as error:  # Python's own status for a crash would read as a regression
            if plain_message(error):
                raise
            traceback.print_exc()
            verdict = Verdict.without_figures(f"The gate itself failed: {error!r}")
    print(verdict.markdown, end="")
    raise typer.Exit(verdict.exit_code)
