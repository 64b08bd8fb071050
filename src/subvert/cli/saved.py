"""The commands that work on saved audits."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subvert
from subvert.cli import display, options

if TYPE_CHECKING:
    from subvert.audit.saved import Replay

Saved = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `subvert attack` wrote.")]


@options.with_flags(only=["metric", "settings", "device"])
def measure(folder: Saved, **flags: Any) -> None:
    """Add metrics to saved outcomes, and write the report again. No attack runs."""
    display.summary(audit := subvert.measure(folder, **options.given(flags)))
    display.exit_if_no_result(audit)


@options.with_flags(only=["positive", "threshold", "device"])
def replay(
    folder: Saved,
    model: Annotated[
        str | None, typer.Option(help="The model to ask. Default: the one that was attacked.")
    ] = None,
    max_failing: Annotated[
        float | None, typer.Option(help="Exit with 1 if the model gets a larger share wrong.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **flags: Any,
) -> None:
    """Ask a model afresh about the saved adversarial texts."""
    result = subvert.replay(folder, model, max_failing=max_failing, **flags)
    if as_json:
        print(json.dumps(result.plain(), indent=2))
    else:
        _describe(result)
    raise typer.Exit(int(not result.passes))


def _describe(result: "Replay") -> None:
    if result.changed is None:
        print(
            "Cannot verify that this is the model that was attacked, since the audit holds no "
            "digest of all its weights. To be sure, run `subvert attack` again with --overwrite."
        )
    elif result.changed:
        print(
            f"The model has changed in its {' and '.join(result.changed)}: its fingerprint was "
            f"{result.saved_fingerprint}, and is {result.fingerprint}. Only a fresh attack "
            "measures its robustness."
        )
    print(f"Still fooled by {result.still_fooled} of the saved texts.")
    if result.already_wrong:
        print(f"Left out, since the model gets their originals wrong: {result.already_wrong}.")
    if result.max_failing is not None:
        verdict = "within" if result.passes else "above"
        print(
            f"Failing: {result.failing}, which is {verdict} the limit of {result.max_failing:.1%}."
        )


def export(
    folder: Saved,
    out: Annotated[
        Path | None, typer.Option(help="A .jsonl, .parquet or .csv file. Default: DIR/rows.jsonl.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(help="The audit's data if it has moved, or rows to disguise.")
    ] = None,
    kind: options.Kinds = None,
    with_doubtful: Annotated[
        bool, typer.Option("--with-doubtful", help="Include texts that fail the meaning check.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write the successes as training rows, in the data's columns and with its labels."""
    out = out or folder / "rows.jsonl"
    rows = subvert.export(
        folder, out, data=data, kind=kind or (), with_doubtful=with_doubtful, overwrite=overwrite
    )
    print(f"Wrote {len(rows)} rows to {out}. Judge a model that learns from them on other rows.")


def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Two or more audits.")],
) -> None:
    """Set audits of the same rows side by side, with paired differences from the first."""
    print(subvert.compare(*folders).markdown, end="")
