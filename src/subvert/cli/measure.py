"""The arguments of `subvert measure` and `subvert replay`, which work on a saved audit."""

from pathlib import Path
from typing import Annotated, Any

import typer

from subvert.cli import options

_AGAIN = "To be sure, run `subvert attack` again with --overwrite."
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
    about = saved.files.about()  # refuses another kind of folder, before a lock is put in it
    with disk.sole_writer(folder):
        display.summary(saved.measure(settings.required_metrics(), settings))
    if "request" in about and "code" not in about["request"]:
        print(
            "An earlier subvert made these outcomes, and it could miss a change to the model. "
            f"So it cannot be told whether they are those of the model as it is now. {_AGAIN}"
        )


@options.with_flags("device")
def replay(
    folder: Saved,
    model: Annotated[str | None, typer.Option(help="Default: the one that was attacked.")] = None,
    **flags: Any,
) -> None:
    """Ask a model afresh about the saved adversarial texts."""
    from subvert.jobs.replay import replay as run_replay

    found = run_replay(folder, model, flags["device"])
    if found.changed is None:
        print(
            "Cannot tell whether this is the model that was attacked: either that ran code of your "
            f"own, or an earlier subvert recorded too little of it. {_AGAIN}"
        )
    elif found.changed:
        print(
            f"The model has changed in its {' and '.join(found.changed)}: its fingerprint was "
            f"{found.saved_fingerprint}, and is {found.fingerprint}. Only a fresh attack measures "
            "its robustness."
        )
    print(f"Still fooled by {found.still_fooled} of the saved texts.")
