"""Where the workflow's jobs keep work that Snakemake does not know of yet."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FINISHED = "finished"  # a mark in a job's folder


def progress_folder(config: Mapping[str, Any]) -> Path:
    usual = f"{config.get('results', 'results')}/progress"
    return Path(config.get("progress") or usual).expanduser().absolute()


def drop_finished_progress(folder: Path) -> None:
    """No job drops its own: if Snakemake dies first, the job is run again, and needs it."""
    for mark in list(folder.glob(f"*/{FINISHED}")):
        shutil.rmtree(mark.parent, ignore_errors=True)
