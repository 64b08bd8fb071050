"""The folder that training writes: claimed before the work, and whole once it has a config."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from subvert.errors import InputError
from subvert.models.lineage import write_lineage
from subvert.storage import disk
from subvert.training.checkpoints import FILE_NAME, Checkpoints
from subvert.training.learner import Diverged

PROGRESS = ".progress"  # in a model's folder, until it is finished


def check_free(out: Path) -> None:
    """An unfinished run's folder counts as free, and so does one with no file in it."""
    progress = out / PROGRESS
    kept = list(progress.iterdir()) if progress.is_dir() else []
    if progress.is_file() or not all(map(_is_progress, kept)):
        raise InputError(f"{progress} is in the way. Move it, or choose another --out.")
    files = (path.relative_to(out) for path in out.rglob("*") if path.is_file())
    taken = out.is_file() or any(not file.parts[0].startswith(".") for file in files)
    if taken and not kept:
        raise InputError(f"{out} exists and is not an empty folder. Choose another --out.")


def _is_progress(path: Path) -> bool:
    older = path.name == ".lock" and not path.stat().st_size
    return older or path.name in (FILE_NAME, disk.LOCK_NAME) or disk.is_partial(path)


@contextmanager
def training_into(
    out: Path, request: Mapping[str, Any], scratch: Path | None = None
) -> Iterator[Checkpoints]:
    """Another request's checkpoint is refused in `out`, and replaced in a workflow's `scratch`."""
    checkpoints = Checkpoints(scratch or out / PROGRESS, request)
    if scratch is None:
        check_free(out)  # again: another run may have finished there while this one loaded
    for folder in (out, checkpoints.folder):
        disk.check_writable(folder)
    with disk.sole_writer(checkpoints.folder, wait=scratch is not None):
        if scratch is None and (earlier := checkpoints.earlier_request()):
            remedy = f"Choose another --out, or delete {checkpoints.path} to train afresh."
            disk.check_same_request(out, earlier, checkpoints.request, remedy)
        try:
            yield checkpoints
        except Diverged:
            checkpoints.discard()  # or the lower rate would be refused as another run
            raise
    checkpoints.discard()


def save_model(
    network: Any, tokenizer: Any, out: Path, base_model: str, details: dict[str, Any]
) -> None:
    disk.remove_partials(out)  # of a save that was killed
    scratch = disk.partial_name(out / "model")
    scratch.mkdir(parents=True)
    try:
        network.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        write_lineage(scratch, base_model, details)
        for file in sorted(scratch.iterdir(), key=lambda path: path.name == "config.json"):
            # safetensors writes for the owner alone, which shuts out a team or a server.
            shutil.copymode(scratch / "config.json", file)
            disk.put_in_place(file, out / file.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
