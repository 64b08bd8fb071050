"""Write a small result folder of each command to tests/stored/COMMIT.

Run it once, with the source of a released commit on the path, and give that commit's name:

    python tools/build_stored_folders.py 92f727e

It works in a scratch folder under relative names, so that no result holds a path of this machine.
Weights are left out, since they are in the format of transformers and not in one of ours.
"""

import json
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import subvert
from subvert.models.checkpoints.lineage import write_lineage

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from tiny import GOOD
from tiny_zoo import Zoo
from toy_files import write_rows

QUICK: dict[str, Any] = {"check_meaning": False, "quiet": True}
SPAN_ROWS = [
    {"text": "Anna left Oslo", "spans": [{"start": 0, "end": 4, "label": "PER"}]},
    {"text": "we met Boris today", "spans": [{"start": 7, "end": 12, "label": "PER"}]},
]


def keywords(texts: list[str]) -> list[str]:
    return ["positive" if any(word in text for word in GOOD) else "negative" for text in texts]


def names(texts: list[str]) -> list[list[dict[str, Any]]]:
    matches = (re.finditer("Anna|Boris", text) for text in texts)
    return [[{"start": m.start(), "end": m.end(), "label": "PER"} for m in row] for row in matches]


def write_results(trained: str) -> None:
    shutil.copytree(trained, "model")
    write_lineage(Path("model"), "someone/base", {})
    rows, train = write_rows(Path("rows.csv"), "text", 8), write_rows(Path("t.csv"), "text", 32, 1)
    Path("spans.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in SPAN_ROWS))

    subvert.attack("model", rows, out="audit", preset="realistic", metric="words_changed")
    subvert.attack(names, "spans.jsonl", out="leaks", leak=True, max_edits=1, **QUICK)
    defence: dict[str, Any] = {"defence": "spelling", "own_word": "Okta", "max_queries": 40}
    subvert.attack(
        keywords, rows, out="defended", attack=["zeroe", "exhaustive"], **defence, **QUICK
    )
    subvert.noise(keywords, rows, out="noise", kind="keyboard", rate=0.3, quiet=True)
    assert subvert.gate(keywords, rows, baseline=keywords, out="gate", noise=True, quiet=True)
    subvert.harden("model", train, test=rows, out="hardened", training={"epochs": 1}, quiet=True)

    shutil.rmtree("model")
    Path(train).unlink()
    for path in Path("hardened").iterdir():
        if path.is_file() and path.name != "subvert.json":
            path.unlink()
    for path in [*Path().rglob("report.html"), *Path().rglob("review.xlsx")]:
        if path.parent.name != "audit":  # These files are large, and one of each kind is enough.
            path.unlink()
    for path in Path().rglob(".subvert.lock"):
        path.unlink()


with tempfile.TemporaryDirectory() as models, tempfile.TemporaryDirectory() as scratch:
    trained = Zoo(Path(models)).trained("bert", "text")
    with chdir(scratch):
        write_results(trained)
    shutil.copytree(scratch, Path("tests/stored", sys.argv[1]))
