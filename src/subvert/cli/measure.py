"""The arguments of `subvert measure` and `subvert replay`, which work on a saved audit."""

from pathlib import Path
from typing import Annotated, Any

import typer

from subvert.cli import options

Saved = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `subvert attack` wrote.")]


@options.with_flags("metric", "set", "device")
def measure(folder: Saved, **flags: Any) -> None:
    """Add metrics to saved outcomes, and write the report again. No attack runs."""
    settings = options.settings_of(flags)
    settings.check_overrides([])

    from subvert import disk
    from subvert.cli import display
    from subvert.jobs.folder import Folder

    saved = Folder(folder)
    saved.files.about()  # refuses another kind of folder, before a lock is put in it
    with disk.sole_writer(folder):
        display.summary(saved.measure(settings.required_metrics(), settings))


@options.with_flags("device")
def replay(
    folder: Saved,
    model: Annotated[str | None, typer.Option(help="Default: the one that was attacked.")] = None,
    **flags: Any,
) -> None:
    """Ask a model afresh about the saved adversarial texts."""
    from subvert.jobs.replay import replay as run_replay

    found = run_replay(folder, model, flags["device"])
    if found.fingerprint != found.saved_fingerprint:
        print(
            f"The model has changed: its fingerprint was {found.saved_fingerprint}, and is "
            f"{found.fingerprint}. Only a fresh attack measures its robustness."
        )
    print(f"Still fooled by {found.still_fooled} of the saved texts.")
