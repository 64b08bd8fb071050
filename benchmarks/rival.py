"""Run the real TextAttack, in an environment of its own."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import harness
import numpy as np
import pandas as pd

from subvert.text import edit_distance

ENVIRONMENT = Path(".venv-textattack")


def install() -> Path:
    """Its Python. It has the same torch as ours, so that the times compare the attacks alone."""
    python, ready = ENVIRONMENT / "bin/python", ENVIRONMENT / ".installed"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        pins = Path(__file__).with_name("textattack-pins.txt")
        wanted = ["-r", pins, f"torch=={version('torch').partition('+')[0]}"]
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *wanted], check=True)
        ready.touch()
    return python


def attack(recipe: str, targets: pd.DataFrame, padding: str) -> harness.Result:
    """`targets` has each row's text and label. `padding` is `shipped` or `dynamic`."""
    rows, out = (harness.OUT / f"textattack-{recipe}-{padding}-{end}.json" for end in ("in", "out"))
    targets = targets[["text", "label"]].reset_index(drop=True)
    targets.to_json(rows, orient="records")
    script = Path(__file__).with_name("textattack_side.py")
    peak = harness.peak_megabytes(
        [install(), script, recipe, harness.SST2_VICTIM, rows, out, padding]
    )
    report = json.loads(out.read_text(encoding="utf-8"))
    found = pd.DataFrame(report["rows"]).join(targets)
    fooled = found.dropna(subset="adversarial_text")
    distances = list(map(edit_distance, fooled["text"], fooled["adversarial_text"]))
    outcomes = found.assign(
        prediction=found["label"].where(found["right"]),
        status=np.where(found["adversarial_text"].notna(), "success", "failed"),
        edit_distance=pd.Series(distances, fooled.index, dtype=float),
        backward_passes=0,
        proxy_passes=0,
    )
    return harness.Result(outcomes, report["seconds"], peak, {})
