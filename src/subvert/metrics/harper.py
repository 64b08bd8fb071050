"""Count grammar errors with Harper, which runs offline under Node.js."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from subvert.errors import InputError, NotInstalled
from subvert.metrics.base import (
    Metric,
    MetricColumn,
    Successes,
    TextSettings,
    Values,
    changes,
)
from subvert.settings.base import option
from subvert.settings.resources import FileName
from subvert.storage.cache import cache_path

HARPER = "harper.js@2.10.0"
_SCRIPT = Path(__file__).with_name("harper.mjs")
_PACKAGE = Path("node_modules/harper.js")
_OLDEST_NODE = 20
# With no --prefix, npm would install in the nearest folder above that has a package.json.
_REMEDY = f"Run `npm install --prefix FOLDER {HARPER}`, and set metrics.harper to FOLDER."


class HarperErrors(Metric):
    class Settings(TextSettings):
        model: FileName = option(
            HARPER, "The npm package, or a folder that has it in node_modules."
        )

    columns = {"harper_errors": MetricColumn("Harper Δerrors", "+.2f", best="lowest")}

    def measure(self, successes: Successes) -> Values:
        return changes(successes, lambda texts: count_errors(texts, self.settings.model))


def count_errors(texts: Sequence[str], source: str) -> list[int]:
    """Count each text's errors. `source` is the pinned npm package, or a folder that has it."""
    version = _run(["node", "--version"], Path()).strip()  # as in v22.1.0
    if int(version[1:].partition(".")[0]) < _OLDEST_NODE:
        raise NotInstalled(f"Harper needs Node.js {_OLDEST_NODE} or later, and found {version}.")
    folder = _installed() if source == HARPER else Path(source)
    if not (folder / _PACKAGE).is_dir():
        raise InputError(f"{folder} has no {_PACKAGE}. {_REMEDY}")
    # Run as --eval, the script finds its imports from the working folder.
    script = _SCRIPT.read_text(encoding="utf-8")
    return json.loads(_run(["node", "--input-type=module", "--eval", script], folder, texts))


def _installed() -> Path:
    folder = cache_path("harper", HARPER)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "ready").exists():
            options = ["--ignore-scripts", "--no-audit", "--prefix", "."]
            _run(["npm", "install", *options, HARPER], folder)
            (folder / "ready").touch()
    return folder


def _run(command: Sequence[str], folder: Path, texts: Sequence[str] = ()) -> str:
    program = shutil.which(command[0])
    if program is None:
        raise NotInstalled(
            f"Harper needs Node.js {_OLDEST_NODE} or later, and the PATH has no {command[0]}."
        )
    done = subprocess.run(
        [program, *command[1:]], cwd=folder, input=json.dumps(texts), capture_output=True, text=True
    )
    if done.returncode:
        complaints = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        raise InputError(
            f"Harper's {command[0]} step failed: {next(iter(complaints), done.returncode)}\n"
            + _REMEDY
        )
    return done.stdout
