"""What one start of Snakemake settles before it plans: its sources and its folder."""

import os
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import subvert
from subvert.errors import InputError
from subvert.errors.messages import plain_errors
from subvert.identity.code import package_digest
from subvert.storage import disk
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.sources import Sources
from subvert.workflow.tables.jobs import rating_folder

# Environment variables that pass these on to the jobs.
SOURCES, CODE = HANDED_DOWN = ("SUBVERT_SOURCES", "SUBVERT_CODE")
_RECORDS = Path(".snakemake/subvert")
_HELD = ExitStack()  # until the process ends


def launch(
    config: Mapping[str, Any], is_main: bool, has_storage: bool
) -> tuple[WorkflowPlan, Sources]:
    """Plan the workflow and find its sources.

    A cluster job runs Snakemake again, and takes the sources from the main process.
    """
    os.environ["SUBVERT_PARENT"] = str(Path(subvert.__file__).parents[1])  # see scripts/job.py
    with plain_errors("Error in the config"):
        plan = WorkflowPlan.from_config(config)
        if is_main:
            plan.check_files()
        if has_storage and (
            Path(plan.paths.results).is_absolute() or ".." in Path(plan.paths.results).parts
        ):
            raise InputError("With a storage provider, `results` must be a plain relative path.")
    with plain_errors():
        if not is_main and SOURCES in os.environ:
            if has_storage and os.environ[CODE] != package_digest():
                raise InputError("This job's subvert is not the workflow's. Build the image anew.")
            return plan, Sources.unpacked(os.environ[SOURCES])
        _check_records(Path(plan.paths.results))
        rated = [rating_folder(t, plan.config) for t in plan.tables.values() if t.kind == "readers"]
        sources = Sources.find(plan.named(), rated, plan.paths.results, has_storage)
    os.environ[SOURCES] = sources.packed()
    os.environ[CODE] = package_digest() if has_storage else ""
    return plan, sources


def claim(results: Path) -> None:
    """Lock the results. Snakemake's own lock is not used, since a killed run leaves it behind."""
    with plain_errors():
        disk.check_writable(results)
        _HELD.enter_context(disk.sole_writer(results))
        if not (mark := results / ".origin").exists():
            name = uuid.uuid4().hex
            disk.write_text(_RECORDS / name, f"{results}\n")
            disk.write_text(mark, name)


def _check_records(results: Path) -> None:
    """Refuse results whose Snakemake records are missing, since every file would be made again."""
    mark = results / ".origin"
    if mark.exists() and not (_RECORDS / mark.read_text(encoding="utf-8")).exists():
        raise InputError(
            f"{results} was made beside another .snakemake folder, which records what each file "
            f"came from.\nBring that folder here. Or delete {mark}, and add --forceall to rebuild, "
            "or --forceall --touch to vouch for the files as they are."
        )
