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


@options.with_flags(only="metric settings device")
def measure(folder: Saved, **flags: Any) -> None:
    """Add metrics to saved outcomes, and write the report again. No attack runs."""
    display.summary(audit := subvert.measure(folder, **options.given(flags)))
    display.exit_if_no_result(audit)


@options.with_flags(only="positive threshold device")
def replay(
    folder: Saved,
    model: Annotated[str | None, typer.Option(help="Default: the one that was attacked.")] = None,
    max_failing: Annotated[
        float | None, typer.Option(help="Exit with 1 if the model gets a larger share wrong.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **flags: Any,
) -> None:
    """Ask a model afresh about the saved adversarial texts."""
    found = subvert.replay(folder, model, max_failing=max_failing, **flags)
    if as_json:
        print(json.dumps(found.plain(), indent=2))
    else:
        _describe(found)
    raise typer.Exit(int(not found.passes))


def _describe(found: "Replay") -> None:
    if found.changed is None:
        print(
            "Cannot verify that this is the model that was attacked, since the audit holds no "
            "digest of all its weights. To be sure, run `subvert attack` again with --overwrite."
        )
    elif found.changed:
        print(
            f"The model has changed in its {' and '.join(found.changed)}: its fingerprint was "
            f"{found.saved_fingerprint}, and is {found.fingerprint}. Only a fresh attack measures "
            "its robustness."
        )
    print(f"Still fooled by {found.still_fooled} of the saved texts.")
    if found.already_wrong:
        print(f"Left out, since the model gets their originals wrong: {found.already_wrong}.")
    if found.max_failing is not None:
        verdict = "within" if found.passes else "above"
        print(f"Failing: {found.failing}, which is {verdict} the limit of {found.max_failing:.1%}.")


def export(
    folder: Saved,
    out: Annotated[
        Path | None, typer.Option(help="A .jsonl, .parquet or .csv file. Default: DIR/rows.jsonl.")
    ] = None,
    data: Annotated[str | None, typer.Option(help="The audit's data, if it has moved.")] = None,
    with_doubtful: Annotated[
        bool, typer.Option("--with-doubtful", help="Also those that fail the meaning check.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write the found examples as training rows, in the data's columns and with its labels."""
    out = out or folder / "rows.jsonl"
    rows = subvert.export(folder, out, data=data, with_doubtful=with_doubtful, overwrite=overwrite)
    print(f"Wrote {len(rows)} rows to {out}. Judge a model that learns from them on other rows.")


def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Two or more audits.")],
) -> None:
    """Set audits of the same rows side by side, with paired differences from the first."""
    print(subvert.compare(*folders).markdown, end="")
