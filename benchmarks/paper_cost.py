"""What workflow/presets/paper.yaml would cost, from the passes of the published runs.

    python benchmarks/paper_cost.py DATA

Those passes are scaled by the papers' longer searches, and by the length of each data set's texts.
"""

import argparse
import math
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd
import yaml
from harness import report
from paper_sizes import ROWS
from transformers import AutoTokenizer

from subvert.records import Task
from subvert.reporting.rates import first_right
from subvert.storage import store
from subvert.tasks.catalogue import ROWS as TASKS
from subvert.tasks.catalogue import targets_of
from subvert.tasks.reading import read_corpus
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.config.tables import RunSpec

FLOP_A_TOKEN = 2 * 85e6  # one pass through the layers of a base-size encoder
PASSES = ["forward_passes", "backward_passes", "proxy_passes"]
GROW_WITH_LENGTH = {"deepwordbug", "textfooler", "bert-attack", "bae", "pwws", "pso", "charmer"}
EFFORT = {
    "cwba": ["steps", "step_samples"],
    "tpgd": ["restarts", "steps"],
    "gbda": ["steps", "samples"],
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--results", type=Path, default=Path("results/published/records"))
parser.add_argument("--tflops", type=float, default=50, help="what one GPU sustains")
arguments = parser.parse_args()
config = WorkflowConfig.parse(yaml.safe_load(Path("workflow/presets/paper.yaml").read_text()))
tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")


@cache
def shape(data: str) -> tuple[float, float]:
    """Mean tokens in a row, and targets in a row."""
    corpus = read_corpus(str(arguments.data / data / "test.parquet")).sample(500, seed=0)
    texts = [f"{example.context or ''} {example.text}" for example in corpus.examples]
    ids = tokenizer(texts, truncation=True).input_ids
    return sum(map(len, ids)) / len(ids), len(targets_of(corpus)) / len(ids)


def is_tagging(data: str) -> bool:
    return config.datasets[data].task is Task.TAGGING


def nearest_run(run: RunSpec) -> tuple[str, Path]:
    """The same attack on MiniLM, on the data whose texts are nearest in length."""
    found = [
        (data, path)
        for data in config.datasets
        for name in (run.attack, f"{run.attack}+distilbert-{data}")
        if (path := arguments.results / f"runs/{data}/minilm-{data}/{name}/outcomes.parquet")
        if path.exists() and is_tagging(data) == is_tagging(run.data)
        if run.attack != "scalpel" or ("+" in name) == bool(run.proxy)
    ]
    if not found:
        raise SystemExit(f"{arguments.results} has no run of {run.attack} to count passes in.")
    return min(found, key=lambda each: abs(math.log(shape(each[0])[0] / shape(run.data)[0])))


def passes_a_target(run: RunSpec) -> float:
    near, path = nearest_run(run)
    passes = first_right(pd.read_parquet(path))[PASSES].sum(axis=1).mean()
    if run.attack in GROW_WITH_LENGTH and not is_tagging(near):
        passes *= shape(run.data)[0] / shape(near)[0]
    if run.attack in EFFORT:
        (ours,) = store.read_metadata(path, "outcomes")["attacks"].values()
        papers = config.attack_settings(run).plain()
        passes *= math.prod(papers[key] / ours["settings"][key] for key in EFFORT[run.attack])
    return passes


# For each kind of work, each run's passes and FLOP, and the FLOP of its largest job
costs: dict[str, list[tuple[float, float, float]]] = defaultdict(list)


def add(work: str, passes: float, data: str, share_in_one_job: float = 1) -> None:
    flop = passes * shape(data)[0] * FLOP_A_TOKEN
    for name in (work, "all"):
        costs[name].append((passes, flop, flop * share_in_one_job))


for run in config.runs:
    rows = min(config.rows_attacked(run), ROWS[run.data][run.sample != "train"])
    passes = rows * shape(run.data)[1] * passes_a_target(run)
    add(run.attack, passes, run.data, min(1, config.shard_rows / rows))
for name in config.models:
    recipe = config.recipe(name)
    epochs = recipe.training.epochs or TASKS[config.datasets[recipe.data].task].head.epochs
    rows = recipe.training.limit or ROWS[recipe.data][0]
    add("training", 3 * rows * epochs, recipe.data)  # two more passes, for both gradients


def row(work: str) -> list[str]:
    passes, flop, largest = zip(*costs[work], strict=True)
    hours = (each / (arguments.tflops * 1e12) / 3600 for each in (sum(flop), max(largest)))
    cells = (f"{sum(passes) / 1e6:,.1f}", f"{sum(flop) / 1e15:,.0f}", *(f"{h:.1f}" for h in hours))
    return [work, str(len(passes)), *cells]


report(
    f"The paper preset, estimated, at {arguments.tflops:g} TFLOP/s",
    ["Work", "Runs", "Million passes", "PFLOP", "Hours", "Hours of the longest job"],
    [row(work) for work in sorted(costs, key=lambda work: -sum(c[1] for c in costs[work]))],
)
