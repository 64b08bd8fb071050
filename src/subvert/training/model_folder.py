"""The folder that training writes: claimed before the work, and whole once it has a config."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from subvert import disk
from subvert.errors import InputError
from subvert.models.lineage import write_lineage
from subvert.training.checkpoints import Checkpoints
from subvert.training.learner import Diverged

PROGRESS = ".progress"  # in a model's folder, until it is finished


def check_free(out: Path) -> None:
    """An unfinished run's folder counts as free, and so does one with no file in it."""
    files = (path.relative_to(out) for path in out.rglob("*") if path.is_file())
    taken = out.is_file() or any(not file.parts[0].startswith(".") for file in files)
    if taken and not (out / PROGRESS).is_dir():
        raise InputError(f"{out} exists and is not an empty folder. Remove it, or choose another.")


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
            remedy = "Remove it, or choose another --out."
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
    for litter in out.glob(".partial*"):  # of a save that was killed
        shutil.rmtree(litter)
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial") as scratch:
        network.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        write_lineage(Path(scratch), base_model, details)
        for file in sorted(Path(scratch).iterdir(), key=lambda path: path.name == "config.json"):
            # safetensors writes for the owner alone, which shuts out a team or a server.
            shutil.copymode(Path(scratch, "config.json"), file)
            disk.put_in_place(file, out / file.name)
