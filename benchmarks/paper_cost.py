"""What workflow/presets/paper.yaml would cost, from the passes of the published runs.

Those passes are scaled by the papers' longer searches, and by the length of each data set's texts.
"""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml
from harness import report
from transformers import AutoTokenizer

from subvert.records import Task
from subvert.reporting.rates import first_right
from subvert.storage import store
from subvert.tasks.catalogue import ROWS as TASKS
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import RunSpec
from subvert.workflow.published.folder import Published

FLOP_A_TOKEN = 2 * 85e6  # one pass through the layers of a base-size encoder
DEAREST = 5  # kinds of work that get a row of their own
PASSES = ["forward_passes", "backward_passes", "proxy_passes"]
GROW_WITH_LENGTH = {"deepwordbug", "textfooler", "bert-attack", "bae", "pwws", "pso", "charmer"}
EFFORT = {
    "cwba": ["steps", "step_samples"],
    "tpgd": ["restarts", "steps"],
    "gbda": ["steps", "samples"],
}
# The training and test rows on the hub. SST-2 is of whole sentences, MNLI's test is
# `validation_mismatched`, and reviews are polar.
ROWS = {
    "sst2": (6_920, 1_821),
    "mnli": (392_702, 9_832),
    "ag_news": (120_000, 7_600),
    "yelp": (560_000, 38_000),
    "imdb": (25_000, 25_000),
    "amazon": (3_600_000, 400_000),
    "dbpedia": (560_000, 70_000),
    "atis": (4_978, 893),
    "snips": (13_084, 700),
    "conll2003": (14_041, 3_453),
    "ontonotes": (59_924, 8_262),
}


class Shape(NamedTuple):
    """The means of a data set's rows."""

    tokens: float
    targets: float


class Cost(NamedTuple):
    passes: float
    flop: float
    largest_job: float  # in FLOP


def shape_of(file: Path) -> Shape:
    tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    corpus = read_corpus(str(file)).sample(500, seed=0)
    texts = [f"{example.context or ''} {example.text}" for example in corpus.examples]
    ids = tokenizer(texts, truncation=True).input_ids
    return Shape(sum(map(len, ids)) / len(ids), len(targets_of(corpus)) / len(ids))


class Estimate:
    def __init__(self, data: Path, published: Path) -> None:
        preset = Path("workflow/presets/paper.yaml").read_text("utf-8")
        self._config, self._published = WorkflowConfig.parse(yaml.safe_load(preset)), published
        self._shapes = {n: shape_of(data / n / "test.parquet") for n in self._config.datasets}

    def costs(self) -> dict[str, list[Cost]]:
        """List each run's cost, by its kind of work."""
        config, costs = self._config, defaultdict(list)
        for run in config.runs:
            rows = min(config.rows_attacked(run), ROWS[run.data][run.sample != "train"])
            passes = rows * self._shapes[run.data].targets * self._passes_a_target(run)
            costs[run.attack].append(self._cost(passes, run.data, config.shard_rows / rows))
        for name in config.models:
            recipe = config.recipe(name)
            epochs = recipe.training.epochs or TASKS[config.datasets[recipe.data].task].head.epochs
            rows = recipe.training.limit or ROWS[recipe.data][0]
            # Training makes two more passes, for both gradients.
            costs["training"].append(self._cost(3 * rows * epochs, recipe.data, 1))
        return costs

    def _cost(self, passes: float, data: str, share_in_one_job: float) -> Cost:
        flop = passes * self._shapes[data].tokens * FLOP_A_TOKEN
        return Cost(passes, flop, flop * min(1, share_in_one_job))

    def _is_tagging(self, data: str) -> bool:
        return self._config.datasets[data].task is Task.TAGGING

    def _times_as_long(self, data: str, other: str) -> float:
        return self._shapes[data].tokens / self._shapes[other].tokens

    def _nearest_run(self, run: RunSpec) -> tuple[str, Path]:
        """Find the attack's latest run on MiniLM, on the data whose texts are nearest in length."""
        runs = [
            (data, path)
            for part in reversed(Published(self._published).parts())
            for data in self._config.datasets
            for name in (run.attack, f"{run.attack}+distilbert-{data}")
            if (path := Path(part.records.outcomes(f"{data}/minilm-{data}/{name}")))
            if path.exists() and self._is_tagging(data) == self._is_tagging(run.data)
            if run.attack != "scalpel" or ("+" in name) == bool(run.proxy)
        ]
        if not runs:
            raise SystemExit(f"{self._published} has no run of {run.attack} to count passes in.")
        return min(runs, key=lambda each: abs(math.log(self._times_as_long(each[0], run.data))))

    def _passes_a_target(self, run: RunSpec) -> float:
        near, path = self._nearest_run(run)
        passes = first_right(pd.read_parquet(path))[PASSES].sum(axis=1).mean()
        if run.attack in GROW_WITH_LENGTH and not self._is_tagging(near):
            passes *= self._times_as_long(run.data, near)
        if run.attack in EFFORT:
            (ours,) = store.read_metadata(path, "outcomes")["attacks"].values()
            papers = self._config.attack_settings(run).plain()
            passes *= math.prod(papers[key] / ours["settings"][key] for key in EFFORT[run.attack])
        return passes


def main(data: Path, published: Path = Path("results/published"), tflops: int = 50) -> None:
    """Estimate the hours of the paper preset, on one GPU that sustains `tflops`."""

    def row(work: str, costs: list[Cost]) -> list[str]:
        passes, flop, largest = zip(*costs, strict=True)
        hours = (f"{each / (tflops * 1e12) / 3600:.1f}" for each in (sum(flop), max(largest)))
        return [work, str(len(costs)), f"{sum(passes) / 1e6:,.0f}", *hours]

    by_work = Estimate(data, published).costs()
    order = sorted(by_work, key=lambda work: -sum(cost.flop for cost in by_work[work]))
    table = [row(work, by_work[work]) for work in order[:DEAREST]]
    table.append(row("the others", [cost for work in order[DEAREST:] for cost in by_work[work]]))
    table.append(row("all", [cost for work in order for cost in by_work[work]]))
    headings = ["Work", "Runs", "Million passes", "Hours", "Hours of the longest job"]
    report("The cost of the paper preset", headings, table, f"The GPU sustains {tflops} TFLOP/s.")
