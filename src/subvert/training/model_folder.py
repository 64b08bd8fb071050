"""The folder that training writes. It holds a model only once the run has succeeded."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from subvert.errors import InputError, TooMuchCleanLoss
from subvert.identity.files import file_digest
from subvert.identity.request import Request
from subvert.models.checkpoints.lineage import write_lineage
from subvert.storage import disk
from subvert.storage.output_folder import OutputFolder
from subvert.training.checkpoints import FILE_NAME, Checkpoints
from subvert.training.learner import Diverged

PROGRESS = ".progress"  # a folder in the model's, until the run has succeeded
_CONFIG = "config.json"  # it comes last, since no model loads without it
_SAVING = "saving.json"  # the digest of each file that a save is moving into place
_REJECTED = "rejected"  # marks a run that gave no usable model, so that other settings may follow


class ModelFolder(OutputFolder):
    """It must be new or empty, or hold nothing but an unfinished run.

    `reports` names a sub-folder that the run writes before the model. A workflow gives a `scratch`
    folder for the checkpoints, and the model's folder is then its own to replace.
    """

    def __init__(
        self,
        path: Path,
        inputs: Iterable[object] = (),
        reports: str | None = None,
        scratch: Path | None = None,
    ) -> None:
        super().__init__(path, inputs, overwrite=scratch is not None)
        self._reports, self._progress = reports, scratch or self.path / PROGRESS

    def outputs(self) -> list[Path]:
        return [self.path]

    def check_contents(self) -> None:
        if self._overwrite:
            return
        progress = self._progress
        kept = list(progress.iterdir()) if progress.is_dir() else []
        if progress.is_file() or not all(map(_is_progress, kept)):
            raise InputError(f"{progress} is in the way. Move it, or choose another --out.")
        if self.path.is_file() or self.foreign_files():
            raise InputError(
                f"{self.path} exists and is not an empty folder. Choose another --out."
            )

    def foreign_files(self) -> list[Path]:
        """List the visible files that the unfinished run did not write."""
        record = self._progress / _SAVING
        saved = json.loads(record.read_bytes()) if record.exists() else {}

        def is_expected(path: Path) -> bool:
            top = path.relative_to(self.path).parts[0]
            if top.startswith(".") or (top == self._reports and self._progress.is_dir()):
                return True
            return top in saved and saved[top] == file_digest(path)

        return [path for path in self.path.rglob("*") if path.is_file() and not is_expected(path)]

    @contextmanager
    def training(self, request: Request) -> Iterator[Checkpoints]:
        """Hold the folder for this request. Its checkpoint is kept until the block ends well."""
        checkpoints = Checkpoints(self._progress, request.plain())
        with self.claimed():
            disk.check_writable(self._progress)
            disk.remove_partials(self._progress)
            self._check_checkpoint(checkpoints, request)
            try:
                yield checkpoints
            except (Diverged, TooMuchCleanLoss):
                (self._progress / _REJECTED).touch()
                raise
            (self.path / disk.LOCK_NAME).unlink(missing_ok=True)  # it is no part of the model
        checkpoints.discard()

    def save(
        self,
        network: Any,
        tokenizer: Any,
        base_model: str,
        details: dict[str, Any],
        texts: Mapping[str, str] = {},
    ) -> None:
        """Write the model, and a file for each of the `texts` by its name."""
        disk.remove_partials(self.path)  # of a save that was killed
        staging = disk.partial_name(self.path / "model")
        staging.mkdir(parents=True)
        try:
            network.save_pretrained(staging)
            network.config.save_pretrained(staging)  # an adapter does not save its label names
            tokenizer.save_pretrained(staging)
            write_lineage(staging, base_model, details)
            for name, text in texts.items():
                disk.write_text(staging / name, text)
            self.check_contents()  # the user may have put files here while it trained
            self._move_in(staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _move_in(self, staging: Path) -> None:
        config, record = staging / _CONFIG, self._progress / _SAVING
        if record.exists():  # a save was killed, and its files may differ from these
            for name in json.loads(record.read_bytes()):
                (self.path / Path(name).name).unlink(missing_ok=True)
        others = [file for file in staging.iterdir() if file != config]
        disk.write_json(record, {file.name: file_digest(file) for file in others})
        for file in (*others, config):
            # safetensors writes for the owner alone, which shuts out a team or a server.
            shutil.copymode(config, file)
            disk.put_in_place(file, self.path / file.name)

    def _check_checkpoint(self, checkpoints: Checkpoints, request: Request) -> None:
        earlier, rejected = checkpoints.earlier_request(), self._progress / _REJECTED
        if earlier and earlier != checkpoints.request:
            if not (self._overwrite or rejected.exists()):
                remedy = f"Choose another --out, or delete {checkpoints.path} to train afresh."
                request.check_same(earlier, self.path, remedy)
            checkpoints.path.unlink()
        rejected.unlink(missing_ok=True)

    def _lock(self) -> AbstractContextManager[None]:
        if self._overwrite:  # a workflow's retry waits for the job that it replaces
            disk.check_writable(self._progress)
            return disk.sole_writer(self._progress, wait=True)
        return super()._lock()


def _is_progress(path: Path) -> bool:
    return path.name in (FILE_NAME, _SAVING, _REJECTED, disk.LOCK_NAME) or disk.is_partial(path)
