"""subvert beside TextAttack itself, and scalpel beside Charmer, on the same rows in one run."""

import json
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import harness
import pandas as pd

from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.records import Task
from subvert.reporting import rates
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.scheduling.allocator import tune_memory
from subvert.settings.run import Hardware
from subvert.storage import store
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus
from subvert.text import edit_distance

ENVIRONMENT = Path(".venv-textattack")
HEADINGS = ("Attack", "Success", "Edits", "Work", "Seconds", "Times as fast")


class Search(NamedTuple):
    success: rates.Rate
    edits: float
    work: float
    seconds: float  # of the processor, from when the model is loaded

    def cells(self, rival: "Search") -> list[str]:
        ratio = "" if rival is self else f"{rival.seconds / self.seconds:.1f}"
        figures = f"{self.edits:.2f}", f"{self.work:,.1f}", f"{self.seconds:.1f}", ratio
        return [f"{self.success.count}/{self.success.total}", *figures]


def saved_rows(data: Path, count: int) -> Path:
    file = harness.OUT / "rivals.parquet"
    file.parent.mkdir(parents=True, exist_ok=True)
    harness.split_test(data)[1].head(count).to_parquet(file, index=False)
    return file


def ours(attack: str, file: Path, precision: str = "auto") -> Search:
    victim = Classifier.load(harness.SST2_VICTIM, Runtime.choose(Hardware(precision=precision)))
    corpus = victim.head.match_with_answers(victim, read_corpus(str(file)), {}).corpus
    with harness.empty_cache():
        started = time.process_time()
        prepared = PreparedAttack(AttackPlan.resolve(attack, {}, Task.TEXT, False), victim)
        table = store.outcome_table(list(prepared.run(targets_of(corpus))))
        seconds = time.process_time() - started
    outcomes = table.to_pandas()
    edits, work = outcomes["edit_distance"].mean(), harness.passes(outcomes).mean()
    return Search(rates.success_rate(outcomes), edits, work, seconds)


def theirs(recipe: str, file: Path) -> Search:
    script, out = Path(__file__).with_name("textattack_side.py"), file.with_suffix(".json")
    harness.run([textattack_python(), script, recipe, harness.SST2_VICTIM, file, out])
    report: dict[str, Any] = json.loads(out.read_text("utf-8"))
    attacked = pd.DataFrame(report["attacked"])
    broken = attacked.dropna(subset="adversarial_text")
    edits = pd.Series(map(edit_distance, broken["text"], broken["adversarial_text"])).mean()
    success = rates.Rate(len(broken), len(attacked))
    return Search(success, edits, attacked["passes"].mean(), report["seconds"])


def textattack_python() -> Path:
    """Install TextAttack with the same torch as ours, so that the times compare the attacks."""
    python, ready = ENVIRONMENT / "bin/python", ENVIRONMENT / ".installed"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        pins = Path(__file__).with_name("textattack-pins.txt")
        wanted = ["-r", pins, f"torch=={version('torch').partition('+')[0]}"]
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *wanted], check=True)
        corpora = ["stopwords", "wordnet", "omw-1.4"]
        folder = ENVIRONMENT / "nltk_data"
        subprocess.run([python, "-m", "nltk.downloader", "-d", folder, *corpora], check=True)
        ready.touch()
    return python


def textattack(data: Path, deepwordbug_rows: int = 100, pwws_rows: int = 25) -> None:
    """TextAttack's other recipes download word vectors, USE or HowNet from hosts of their own."""
    tune_memory()
    table = []
    for name, count in (("DeepWordBug", deepwordbug_rows), ("PWWS", pwws_rows)):
        recipe, file = name.lower(), saved_rows(data, count)
        rival = theirs(recipe, file)
        table.append([f"{name}, TextAttack", *rival.cells(rival)])
        for precision, title in (("auto", "subvert"), ("float32", "subvert in float32")):
            table.append([f"{name}, {title}", *ours(recipe, file, precision).cells(rival)])
    harness.report("Beside TextAttack", HEADINGS, table)


def charmer(data: Path, rows: int = 50) -> None:
    """Scalpel's time includes its piece scores, from an empty cache."""
    tune_memory()
    file = saved_rows(data, rows)
    rival, scalpel = ours("charmer", file), ours("scalpel", file)
    table = [["charmer", *rival.cells(rival)], ["scalpel", *scalpel.cells(rival)]]
    harness.report("Beside Charmer", HEADINGS, table)
