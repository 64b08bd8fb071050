"""Count grammar errors with Harper, which runs offline under Node.js."""

import json
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from subvert.cache import cache_path
from subvert.errors import InputError
from subvert.settings.metrics import HARPER

_SCRIPT = Path(__file__).with_name("harper.mjs")
_PACKAGE = Path("node_modules/harper.js")


def count_errors(texts: Sequence[str], source: str) -> list[int]:
    """`source` is the pinned npm package, fetched once, or a folder where it is installed."""
    folder = _installed() if source == HARPER else Path(source)
    if not (folder / _PACKAGE).is_dir():
        raise InputError(f"{folder} has no {_PACKAGE}. Run `npm install {HARPER}` there.")
    # Run as --eval, the script finds its imports from the working folder.
    script = _SCRIPT.read_text(encoding="utf-8")
    return json.loads(_run(["node", "--input-type=module", "--eval", script], folder, texts))


def _installed() -> Path:
    folder = cache_path("harper", HARPER)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "ready").exists():
            _run(
                ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", ".", HARPER],
                folder,
            )
            (folder / "ready").touch()
    return folder


def _run(command: Sequence[str], folder: Path, texts: Sequence[str] = ()) -> str:
    program = shutil.which(command[0])
    if program is None:
        raise InputError(
            f"Harper needs Node.js 20 or later, and there is no {command[0]} on the PATH."
        )
    done = subprocess.run(
        [program, *command[1:]], cwd=folder, input=json.dumps(texts), capture_output=True, text=True
    )
    if done.returncode:
        complaints = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        raise InputError(
            f"Harper's {command[0]} step failed: {next(iter(complaints), done.returncode)}\n"
            f"Run `npm install {HARPER}` in a folder, and set metrics.harper to it."
        )
    return done.stdout
