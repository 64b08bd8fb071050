"""The folder in which a gate leaves its verdict. It needs no torch, so it is claimed first."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from subvert.audit.files import AuditFiles
from subvert.errors import InputError
from subvert.gating.junit import SUITE, junit
from subvert.gating.rules import Decision
from subvert.gating.verdict import Verdict
from subvert.identity.files import file_digest
from subvert.storage import disk
from subvert.storage.output_folder import OutputFolder, in_the_way, is_same_file

_UNFINISHED = Verdict.without_figures("The gate did not finish.")
_JUDGED = "candidate_digest"  # ties a pass to the outcomes that earned it


class GateFolder(OutputFolder):
    """Each release brings a new candidate to the same folder, so a gate replaces an earlier one."""

    def __init__(
        self,
        path: Path,
        baseline: object = None,
        inputs: Iterable[object] = (),
        overwrite: bool = False,
        note: Callable[[str], None] = print,
    ) -> None:
        super().__init__(path, inputs, overwrite, note)
        self._baseline = baseline
        self._markdown, self._json = self.path / "gate.md", self.path / "gate.json"

    def outputs(self) -> list[Path]:
        """List the verdict's files. The audits of the two models guard their own."""
        return [self._markdown, self._json]

    def check_inputs(self) -> None:
        super().check_inputs()
        if any(is_same_file(self._baseline, each) for each in (self.path, self.path / "candidate")):
            raise InputError(
                f"This gate would replace its own baseline, {self._baseline}. Choose another --out."
            )

    def check_contents(self) -> None:
        if self._overwrite or self._holds_verdict():
            return
        for path in (*self.outputs(), self.path / "candidate", self.path / "baseline"):
            if path.exists():
                raise in_the_way(path)

    @contextmanager
    def claimed(self) -> Iterator[Self]:
        """Hold the folder, which says `inconclusive` until `write` gives it a verdict."""
        self.withdraw()  # first, since a full disk may fail the checks
        with super().claimed():
            if not self._holds_verdict():
                self.set_foreign_files_aside()
            self.write(_UNFINISHED)
            yield self

    def withdraw(self) -> None:
        """Take back an earlier verdict, unless it is an input, so that it is not read as ours."""
        with suppress(InputError, OSError):
            self.check_inputs()
            if self._holds_verdict():
                self.write(_UNFINISHED)

    def write(self, verdict: Verdict) -> None:
        stored = verdict.plain()
        if verdict:
            stored[_JUDGED] = _candidate_digest(self.path)
        try:
            disk.write_text(self._markdown, verdict.markdown)
            disk.write_json(self._json, stored)
            disk.write_text(self._junit_file(), junit(verdict))
        except OSError:
            self._empty_files()  # or they might disagree
            raise

    def _holds_verdict(self) -> bool:
        try:
            content = self._json.read_bytes()
            return not content or json.loads(content)["kind"] == "gate"  # see `_empty_files`
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def _junit_file(self) -> Path:
        """Choose the usual name, unless another tool's results have it."""
        usual = self.path / "junit.xml"
        content = usual.read_bytes() if usual.exists() else b""
        is_free = not content or f'name="{SUITE}"'.encode() in content
        return usual if is_free else self.path / "junit-subvert.xml"

    def _empty_files(self) -> None:
        """Erase the verdict in a way that needs no room, and so works on a full disk."""
        for path in self.outputs():
            with suppress(OSError):
                os.truncate(path, 0)
        with suppress(OSError):
            os.truncate(self._junit_file(), 0)


def check_passed(folder: Path) -> None:
    """Refuse a gate's folder as a baseline, unless the candidate that it holds now has passed."""
    path = folder / "gate.json"
    remedy = "Give --baseline a gate that passed, or a model that you trust."
    if not path.is_file():
        return
    try:
        verdict = json.loads(path.read_bytes())
        decision = verdict["decision"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or holds no gate's decision. {remedy}") from None
    if decision != Decision.PASS:
        raise InputError(f"The gate in {folder} did not pass. {remedy}")
    if _JUDGED in verdict and verdict[_JUDGED] != _candidate_digest(folder):
        raise InputError(f"The candidate's audit in {folder} has changed since it passed. {remedy}")


def _candidate_digest(folder: Path) -> str | None:
    outcomes = AuditFiles(folder / "candidate").outcomes
    return file_digest(outcomes) if outcomes.is_file() else None
