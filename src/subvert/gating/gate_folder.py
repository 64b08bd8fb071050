"""Where a gate leaves its verdict. It needs no torch, so it is claimed before all else."""

import json
import os
from contextlib import suppress
from pathlib import Path

from subvert.errors import InputError, first_line
from subvert.gating.junit import SUITE, junit
from subvert.gating.verdict import Verdict
from subvert.storage import disk

_NAMES = ("gate.md", "gate.json", "candidate", "baseline")
_UNFINISHED = Verdict.without_figures("The gate did not finish.")


def claim(folder: Path, overwrite: bool) -> None:
    """Each release brings a new candidate to the same folder, and an old pass must not linger."""
    overwrite = withdraw(folder) or overwrite
    if not overwrite and (taken := [name for name in _NAMES if (folder / name).exists()]):
        raise InputError(
            f"{folder / taken[0]} is in the way. Choose another --out, or add --overwrite."
        )
    try:
        write(folder, _UNFINISHED)
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {first_line(error)}") from error


def withdraw(folder: Path) -> bool:
    """Take back the verdict of an earlier gate in this folder. False if it holds none."""
    try:
        if json.loads((folder / "gate.json").read_bytes() or '{"kind": "gate"}')["kind"] != "gate":
            return False
    except (OSError, ValueError, KeyError, TypeError):
        return False
    with suppress(OSError):
        write(folder, _UNFINISHED)
    return True


def write(folder: Path, verdict: Verdict) -> None:
    try:
        disk.write_text(folder / "gate.md", verdict.markdown)
        disk.write_json(folder / "gate.json", verdict.plain())
        disk.write_text(_junit_file(folder), junit(verdict))
    except OSError:
        _empty(folder)  # or the two might disagree
        raise


def _junit_file(folder: Path) -> Path:
    """Another tool's results may have the usual name."""
    usual = folder / "junit.xml"
    is_free = (
        not usual.exists() or not (held := usual.read_bytes()) or f'name="{SUITE}"'.encode() in held
    )
    return usual if is_free else folder / "junit-subvert.xml"


def _empty(folder: Path) -> None:
    """This needs no room, so it works on a full disk."""
    for name in ("gate.json", "gate.md"):
        with suppress(OSError):
            os.truncate(folder / name, 0)
    with suppress(OSError):
        os.truncate(_junit_file(folder), 0)
