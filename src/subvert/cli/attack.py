"""The arguments of `subvert attack` and `subvert try`."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from subvert.cli import options


@options.with_flags()
def attack(
    model: options.Model,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The folder for the outcomes and the report.")],
    proxy: options.Proxy = None,
    **flags: Any,
) -> None:
    """Audit a model on a file: attack its rows, and write a report."""
    from subvert.jobs.source import Source

    settings = options.settings_of(flags)
    source = Source(data, settings)

    from subvert.cli import display
    from subvert.jobs.audit import AuditJob  # torch loads only once the cheap checks pass

    display.summary(AuditJob(model, source, settings, out, proxy).run())
    print(f"Wrote {out / 'report.html'}, with summary.json and outcomes.parquet beside it.")


@options.with_flags("Attack", "Goal", "Hardware", without=("from_label", "worst_case"))
def try_text(
    model: options.Model,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="In a pair, the hypothesis.")],
    premise: Annotated[str | None, typer.Option(help="The other text of a pair.")] = None,
    proxy: options.Proxy = None,
    **flags: Any,
) -> None:
    """Attack what a model says of one text, and show the change."""
    from subvert.jobs.source import Source

    settings = options.settings_of({**flags, "check_meaning": False})
    row = {"text": text} if premise is None else {"premise": premise, "hypothesis": text}
    source = Source([row], settings)

    from subvert.cli import display
    from subvert.jobs.audit import AuditJob
    from subvert.jobs.terminal import Terminal

    with tempfile.TemporaryDirectory() as scratch:
        job = AuditJob(model, source, settings, Path(scratch), proxy, Terminal(quiet=True))
        display.examples(job.run())
