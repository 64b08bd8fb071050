"""A ready workflow, for someone who has the package and no checkout."""

import shutil
from pathlib import Path

from subvert import bundled
from subvert.errors import InputError, first_line, listing

_PARTS = ("Snakefile", "config.yaml", "workflow", "scripts", "envs", "profiles")


def write_workflow(folder: Path) -> None:
    """A wheel holds a copy of the workflow. An editable install reads the checkout's own."""
    packaged = Path(bundled.__file__).parent / "project"
    origin = packaged if packaged.is_dir() else Path(bundled.__file__).parents[3]
    if taken := [part for part in _PARTS if (folder / part).exists()]:
        raise InputError(f"{folder} already has {listing(taken)}. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for part in _PARTS:
            if (origin / part).is_dir():
                skipped = shutil.ignore_patterns("__pycache__")
                shutil.copytree(origin / part, folder / part, ignore=skipped)
            else:
                shutil.copyfile(origin / part, folder / part)
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {first_line(error)}") from error
