"""A run's identity. Finished work is reused only for the very same request."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from subvert.errors import InputError
from subvert.identity.code import libraries_digest


class OtherRun(InputError):
    """A folder holds the work of a run that is not known to be this one."""


@dataclass(frozen=True)
class Request:
    """All that decides the result of an attack, a training run or a hardening run.

    `inputs` and `settings` are flat, so that a message can name each difference.
    """

    inputs: Mapping[str, Any]  # the models and the rows, by their content and not their place
    settings: Mapping[str, Any]
    precision: object  # a torch dtype
    code: str  # a digest of the modules that the run uses
    libraries: str = field(default_factory=libraries_digest)

    def plain(self) -> dict[str, Any]:
        """Give the form that journals, checkpoints and outcomes store, as JSON reads it back."""
        precision = str(self.precision).removeprefix("torch.")
        machine = {"precision": precision, "code": self.code, "libraries": self.libraries}
        return json.loads(json.dumps({**self.inputs, **self.settings, **machine}))

    def check_same(self, stored: Mapping[str, Any], folder: Path, remedy: str) -> None:
        """Refuse to go on from the work in `folder`, unless it was `stored` for this request."""
        if "code" not in stored:
            raise OtherRun(
                f"Cannot verify that the run in {folder} had this model and these settings, since "
                f"it does not record them all. {remedy}"
            )
        ours = self.plain()
        if changed := [key for key in {**ours, **stored} if stored.get(key) != ours.get(key)]:
            # A seed or a limit changes the digests of rows and new weights too, so it comes first.
            changed.sort(key=lambda key: (key in self.inputs, key == "rows"))
            shown = differences(changed, stored, ours)
            raise OtherRun(f"{folder} holds a run that differs in {shown}. {remedy}")


def differences(keys: Sequence[str], there: Mapping[str, Any], here: Mapping[str, Any]) -> str:
    """Describe the first few of these keys, with both values, for an error message."""
    return ", ".join(
        f"{key} ({there.get(key)!s:.44} there, {here.get(key)!s:.44} here)" for key in keys[:3]
    )
