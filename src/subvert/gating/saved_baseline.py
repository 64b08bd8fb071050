"""A baseline that was attacked earlier. Its audit stands in for it only if all else is the same."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from subvert.audit.files import AuditFiles
from subvert.audit.folder import read_audit
from subvert.audit.job import AuditJob
from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.gating.pairing import differing_settings, target_keys
from subvert.gating.verdict import Decision
from subvert.storage.disk import differences
from subvert.tasks.labels import is_anonymous

_REMEDY = "Give the gate the flags that it was made with, or give the baseline's model."
_KEYS = ("row", "token_start", "text", "context", "label")


@dataclass
class SavedBaseline:
    folder: Path
    audit: Audit
    request: dict[str, Any]

    @classmethod
    def named(cls, baseline: object, out: Path) -> "SavedBaseline | None":
        """A gate's own folder stands for its candidate."""
        if not isinstance(baseline, str | os.PathLike):
            return None
        given = Path(baseline).expanduser()
        if (given / "config.json").exists():
            return None
        for files in (AuditFiles(given), AuditFiles(given / "candidate")):
            if files.outcomes.is_file():
                _check_usable(given, files.folder, out)
                return cls(files.folder, read_audit(files), files.about().get("request", {}))
        return None

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.audit.summary["model"]["labels"])

    def check(self, candidate: AuditJob, with_noise: bool) -> list[str]:
        """Returns what the verdict should say of it."""
        ours, theirs, name = candidate.request, self.request, f"The baseline in {self.folder}"
        if "code" not in theirs:
            raise InputError(f"{name} does not record all its settings. Give the baseline's model.")
        if differing := differing_settings(theirs, ours):
            raise InputError(f"{name} differs in {differences(differing, theirs, ours)}. {_REMEDY}")
        rows = [{key: getattr(t, key) for key in _KEYS} for t in candidate.clean.targets]
        both = [pd.DataFrame(rows), self.audit.runs[-1].outcomes]
        if is_anonymous(self.labels) != is_anonymous(candidate.victim.labels):
            both = [each.assign(label=None) for each in both]  # only one names its classes
        if target_keys(both[0]) != target_keys(both[1]):
            raise InputError(f"{name} is of other rows, or names their labels otherwise. {_REMEDY}")
        if with_noise and self.audit.noise is None:
            raise InputError(f"{name} was not measured under noise. {_REMEDY}")
        self.audit = self.audit if with_noise else replace(self.audit, noise=None)
        other = [key for key in ("code", "libraries", "precision") if ours[key] != theirs.get(key)]
        return [
            f"{name} was not attacked again."
            + f" Its attack ran with other {' and '.join(other)}, which may change its strength."
            * bool(other)
        ]


def _check_usable(given: Path, audit: Path, out: Path) -> None:
    if audit.resolve() == (out / "candidate").resolve():
        raise InputError(
            f"This gate would replace its own baseline, {audit}. Choose another --out."
        )
    verdict, anyway = given / "gate.json", f"To compare with its model anyway, give {audit}."
    if not verdict.is_file():
        return
    try:
        decision = json.loads(verdict.read_bytes())["decision"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{verdict} is damaged, or holds no gate's decision. {anyway}") from None
    if decision != Decision.PASS:
        raise InputError(f"The gate in {given} did not pass. {anyway}")
