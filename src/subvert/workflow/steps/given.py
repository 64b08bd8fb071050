"""Copy one of the user's files or folders to where jobs with no shared file system find it."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def copy_given(job: Mapping[str, Any], original: Path, out: Path) -> None:
    for name in job["files"]:
        copy = out / job["name"] / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original / name, copy)
