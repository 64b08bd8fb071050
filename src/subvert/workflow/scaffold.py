"""A ready workflow, for someone who has the package and no checkout."""

import shutil
from pathlib import Path

from subvert import bundled
from subvert.errors import InputError, first_line, listing
from subvert.storage import disk

_CODE = (
    "Snakefile",
    "workflow/rules",
    "workflow/report",
    "scripts",
    "envs",
    "profiles/default",
    "workflow/profiles/local",
)
_USERS_OWN = (
    "config.yaml",
    "workflow/presets",
    "workflow/profiles/slurm",
    "workflow/profiles/kubernetes",
)


def write_workflow(folder: Path, update: bool = False) -> Path | None:
    """Copy the workflow into the folder.

    An update leaves configs and results alone, and returns where it kept the replaced files.
    """
    packaged = Path(bundled.__file__).parent / "project"  # only a wheel holds this copy
    origin = packaged if packaged.is_dir() else Path(bundled.__file__).parents[3]
    parts = _CODE if update else (*_CODE, *_USERS_OWN)
    taken = [part for part in parts if (folder / part).exists()]
    if taken and not update:
        raise InputError(
            f"{folder} already has {listing(taken)}. Choose another folder, or --update."
        )
    if update and ("workflow/rules" not in taken or folder.samefile(origin)):
        raise InputError(f"{folder} holds no workflow that `subvert init` wrote.")
    kept = next(path for path in disk.numbered(folder / "before-update") if not path.exists())
    try:
        for part in parts:
            if part in taken:
                (kept / part).parent.mkdir(parents=True, exist_ok=True)
                (folder / part).rename(kept / part)
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            if (origin / part).is_dir():
                skipped = shutil.ignore_patterns("__pycache__")
                shutil.copytree(origin / part, folder / part, ignore=skipped)
            else:
                shutil.copyfile(origin / part, folder / part)
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {first_line(error)}") from error
    return kept if update else None
