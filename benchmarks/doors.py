"""Time each feature through the command, Python and the workflow, on a small and a large input."""

import compileall
import ctypes
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import harness
import pandas as pd
import records
import typer
import yaml

from subvert.models.helper_models.names import MINILM

FOLDER = harness.OUT / "doors"
ZERO_SHOT = "cross-encoder/nli-MiniLM2-L6-H768"
SIZES = ("small", "large")
ROWS = {
    "attack, sentences": (5, 50),
    "attack, reviews": (1, 10),
    "attack, entities": (5, 50),
    "attack, a function": (5, 50),
    "attack, a pipeline": (1, 2),
    "noise": (5, 50),
    "tricks": (12, 48),
    "gate": (3, 12),
    "harden": (16, 48),
}
ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
SERVED = """
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

rows = pd.read_parquet({train!r})
model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(rows["text"], rows["label"])


def predict(texts):
    return [dict(zip(model.classes_, row)) for row in model.predict_proba(texts)]
"""

Seconds = dict[tuple[str, int], float]  # by a feature's title and its rows


@dataclass(frozen=True)
class Call:
    """One use of a feature, in terms that each door can take."""

    title: str
    rows: int
    command: str
    arguments: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    workflow_target: str | None = None


def calls(data: Path, size: str) -> Iterator[Call]:
    """Each call runs in the folder of its door and size, so that a later one finds `audit`."""
    sst2, conll = data / "sst2/train.parquet", data / "conll2003/train.parquet"
    model = str(harness.trained("minilm-sst2", MINILM, sst2, 2000).absolute())
    tagger = str(harness.trained("minilm-conll2003", MINILM, conll, 1000).absolute())
    (served := FOLDER.absolute() / "serve.py").write_text(SERVED.format(train=str(sst2)), "utf-8")
    frames = {"sentences": harness.split_test(data)[1], "training": pd.read_parquet(sst2)}
    frames["reviews"] = pd.read_parquet(data / "yelp/test.parquet")
    frames["entities"] = pd.read_parquet(data / "conll2003/test.parquet")

    def saved(name: str, rows: int) -> str:
        frames[name].head(rows).to_parquet(file := FOLDER.absolute() / f"{name}-{rows}.parquet")
        return str(file)

    def call(title: str, victim: str, name: str = "sentences", **options: Any) -> Call:
        rows, command = ROWS[title][SIZES.index(size)], title.partition(",")[0]
        return Call(title, rows, command, [victim, saved(name, rows)], {"out": "other", **options})

    yield Call("try", 1, "try", [model, frames["sentences"]["text"].iloc[0]])
    yield (audit := replace(call("attack, sentences", model, out="audit"), workflow_target="all"))
    yield Call("report", audit.rows, "measure", ["audit"])
    yield Call("export", audit.rows, "export", ["audit"], {"out": "rows.jsonl"})
    yield Call("replay", audit.rows, "replay", ["audit"])
    yield call("attack, reviews", model, "reviews")
    yield call("attack, entities", tagger, "entities")
    yield call("attack, a function", f"{served}:predict")
    one_edit = {"max_edits": 1, "verify": "none"}
    yield call(
        "attack, a pipeline", ZERO_SHOT, candidate_label=["negative", "positive"], **one_edit
    )
    yield replace(call("noise", model), workflow_target="noise")
    yield call("tricks", model)
    yield call("gate", model, min_accuracy_under_attack=0.5)
    hardening = call("harden", model, "training", test=saved("sentences", 2), verify="none")
    # So short a training may lose more clean accuracy than `harden` allows by default.
    yield replace(hardening, training={"epochs": 1, "max_clean_loss": 1})


def by_command(chosen: list[Call], folder: Path, source: dict[str, str]) -> Iterator[float]:
    for call in chosen:
        flags = [
            word
            for key, given in (call.options | call.training).items()
            for value in (given if isinstance(given, list) else [given])
            for word in (f"--{key.replace('_', '-')}", value)
        ]
        command = [sys.executable, "-m", "subvert", call.command, *call.arguments, *flags]
        for name in ("other", "cache"):
            shutil.rmtree(folder / name, ignore_errors=True)
        # A gate that does not pass has still done its work.
        codes = (0, 1, 3) if call.command == "gate" else (0,)
        yield harness.run(command, folder, codes, SUBVERT_CACHE="cache", **source).seconds


def by_python(chosen: list[Call], folder: Path, source: dict[str, str]) -> list[float]:
    (folder / "calls.json").write_text(json.dumps([vars(call) for call in chosen]), "utf-8")
    harness.run([sys.executable, Path(__file__).with_name("python_door.py")], folder, **source)
    return json.loads((folder / "seconds.json").read_text("utf-8"))


def by_workflow(chosen: list[Call], folder: Path, source: dict[str, str]) -> Iterator[float]:
    for call in chosen:
        project, (model, file) = folder / call.command, call.arguments
        harness.run([sys.executable, "-m", "subvert", "init", call.command], folder, **source)
        run = {"data": "rows", "victim": "given", "attack": "scalpel"}
        columns = ["success", "meaning_kept_success", "edit_distance"]
        config = {
            "datasets": {"rows": {"task": "text", "test": file, "rows": call.rows}},
            "models": {"given": {"checkpoint": model}},
            "attacks": {"scalpel": {"method": "scalpel"}},
            "tables": [{"name": "table1", "title": "Scalpel", "columns": columns, "runs": [run]}],
        }
        (project / "config.yaml").write_text(yaml.safe_dump(config), "utf-8")
        command = [sys.executable, "-m", "snakemake", call.workflow_target, "--cores", 1, "--quiet"]
        yield seconds_with_orphans(command, project, SUBVERT_CACHE="cache", **source)


def seconds_with_orphans(command: list[Any], cwd: Path, **variables: str) -> float:
    """Count the workflow's fork server and its jobs too, though Snakemake does not wait for it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
    seconds = harness.run(command, cwd, **variables).seconds
    with suppress(ChildProcessError):
        while True:
            usage = os.wait3(0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    return seconds


DOORS = {"Command": by_command, "Python": by_python, "Workflow": by_workflow}


def through(door: str, chosen: list[Call], checkout: Path | None) -> Seconds:
    shutil.rmtree(folder := FOLDER / "work", ignore_errors=True)
    folder.mkdir()
    source = {"PYTHONPATH": str(checkout.absolute() / "src")} if checkout else {}
    if door == "Workflow":
        chosen = [call for call in chosen if call.workflow_target]
    seconds = DOORS[door](chosen, folder, source)
    found = {(call.title, call.rows): each for call, each in zip(chosen, seconds, strict=True)}
    print(door, checkout or "", {key: round(each, 1) for key, each in found.items()}, flush=True)
    return found


def main(
    data: Path,
    size: Annotated[list[str] | None, typer.Option(help="Only small, or only large.")] = None,
    feature: Annotated[list[str] | None, typer.Option(help="Only these rows of the table.")] = None,
    door: Annotated[list[str] | None, typer.Option(help="Only these columns.")] = None,
    against: Annotated[Path | None, typer.Option(help="Another checkout, to time too.")] = None,
) -> None:
    """Time each feature through each door. `report` to `replay` need `attack, sentences`."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    for root in filter(None, (records.ROOT, against)):
        compileall.compile_dir(root / "src", quiet=1)  # as pip does, when it installs
    doors, sizes = door or list(DOORS), dict[str, list[int]]()
    seconds: dict[tuple[str, Path | None], Seconds] = {}
    for each_size in size or SIZES:
        chosen = [
            call
            for call in calls(data, each_size)
            if call.title in (feature or [call.title])
            and call.rows not in sizes.get(call.title, ())
        ]
        for call in chosen:
            sizes.setdefault(call.title, []).append(call.rows)
        for name in doors:
            for checkout in dict.fromkeys((against, None)):
                seconds.setdefault((name, checkout), {}).update(through(name, chosen, checkout))
        report(seconds, sizes)  # after each size, so that a run that is stopped leaves a table


def report(seconds: dict[tuple[str, Path | None], Seconds], sizes: dict[str, list[int]]) -> None:
    def cell(found: Seconds, title: str) -> str:
        return " / ".join(f"{found[title, n]:.1f}" for n in sizes[title] if (title, n) in found)

    table = [
        [title, " / ".join(map(str, rows)), *(cell(found, title) for found in seconds.values())]
        for title, rows in sizes.items()
    ]
    headings = [f"{name}, the other checkout" if other else name for name, other in seconds]
    harness.report("Times by feature and door", ["Feature", "Rows", *headings], table)
