"""The arguments of `subvert gate`."""

import traceback
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import subvert
from subvert.cli import options
from subvert.errors.messages import plain_message
from subvert.gating.settings import GateSettings
from subvert.operations.options import ZeroShotOptions


class GateCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Withdraw an earlier pass if a mistyped flag ends the command before the gate runs."""
        words = [part for arg in args for part in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
        try:
            rest = super().parse_args(ctx, args)
            options.given({name: value or None for name, value in ctx.params.items()})
            return rest
        except Exception as error:
            if getattr(error, "exit_code", 1):  # --help also raises, with the exit code 0
                from subvert.gating.gate_folder import GateFolder

                values = dict(pairwise(words))
                if "--out" in values:
                    GateFolder(Path(values["--out"]), values.get("--baseline")).withdraw()
            raise


@options.with_flags(
    GateSettings,
    *options.SHARED,
    ZeroShotOptions,
    options.FunctionOptions,
    without=["own_predictions"],
)
def gate(
    candidate: Annotated[
        str,
        typer.Argument(
            metavar="CANDIDATE", help="A hub id, a folder, or a function as in serve.py:predict."
        ),
    ],
    data: options.Data,
    baseline: Annotated[
        str | None, typer.Option(help="The model to compare with, or its saved audit.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for gate.md and the audits.")] = None,
    kind: options.Kinds = None,
    proxy: options.Proxy = None,
    **flags: Any,
) -> None:
    """Judge a model against a baseline or a floor, by default under one edit, and print Markdown.

    Exits with 0 for a pass, 1 for a regression, 2 for bad input and 3 if it is inconclusive.
    """
    from subvert.gating.verdict import Verdict

    try:
        given = options.given(flags | {"kind": kind})
        verdict = subvert.gate(candidate, data, baseline=baseline, out=out, proxy=proxy, **given)
    except Exception as error:  # Python exits with 1 on a crash, which would mean a regression
        if plain_message(error):
            raise
        traceback.print_exc()
        verdict = Verdict.without_figures(f"The gate itself failed: {error!r}")
    print(verdict.markdown, end="")
    raise typer.Exit(verdict.exit_code)
