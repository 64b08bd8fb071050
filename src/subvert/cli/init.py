"""The arguments of `subvert init`."""

from pathlib import Path
from typing import Annotated

import typer

from subvert.jobs.scaffold import write_workflow


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the Snakemake workflow, ready to run on the bundled sample."""
    write_workflow(folder)
    print(f"Wrote the workflow to {folder}. In there, run: snakemake --cores all")
