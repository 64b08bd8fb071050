"""What workflow/presets/paper.yaml would cost, from counted passes.

    python benchmarks/paper_cost.py DATA [--results results/cpu]

It needs the CPU preset's runs on SST-2, AG News and CoNLL-2003. Their passes are scaled by the
papers' longer searches, and by the length of other data sets' texts.
"""

import argparse
import math
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd
import yaml
from harness import report
from transformers import AutoTokenizer

from subvert.records import Task
from subvert.reporting.rates import first_right
from subvert.storage import store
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
# The hub's training splits, as their cards give them. Yelp and Amazon are the polarity sets.
TRAIN_ROWS = {
    **{"sst2": 6_920, "mnli": 392_702, "ag_news": 120_000, "yelp": 560_000, "imdb": 25_000},
    **{"amazon": 3_600_000, "dbpedia": 560_000, "atis": 4_978, "snips": 13_084},
    **{"conll2003": 14_041, "ontonotes": 59_924},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--results", type=Path, default=Path("results/cpu"))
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


def passes_a_target(run: RunSpec) -> float:
    tagging = config.datasets[run.data].task is Task.TAGGING
    near = "conll2003" if tagging else "sst2" if run.data in ("sst2", "mnli") else "ag_news"
    if run.attack in ("cwba", "cwba-tuned", "scalpel") and not (tagging or run.proxy):
        near = "ag_news"  # the only texts that the main tables give them
    name = f"{run.attack}+distilbert-{near}" if run.proxy else run.attack
    path = arguments.results / f"runs/{near}/minilm-{near}/{name}/outcomes.parquet"
    counted = first_right(pd.read_parquet(path))
    if run.attack == "tpgd":  # the paper's search goes on after a success, as ours does without one
        counted = counted[counted["status"] == "failed"]
    passes = counted[PASSES].sum(axis=1).mean()
    if run.attack in GROW_WITH_LENGTH and not tagging:
        passes *= shape(run.data)[0] / shape(near)[0]
    if run.attack in EFFORT:
        (ours,) = store.read_metadata(path, "outcomes")["attacks"].values()
        papers = config.attack_settings(run).plain()
        passes *= math.prod(papers[key] / ours["settings"][key] for key in EFFORT[run.attack])
    return passes


totals: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0])


def add(work: str, passes: float, tokens: float) -> None:
    for name in (work, "all"):
        totals[name] = [
            a + b for a, b in zip(totals[name], (1, passes, passes * tokens), strict=True)
        ]


for run in config.runs:
    tokens, targets = shape(run.data)
    add(run.attack, config.rows_attacked(run) * targets * passes_a_target(run), tokens)
for name in config.models:
    recipe = config.recipe(name)
    epochs = recipe.training.epochs or (
        5 if config.datasets[recipe.data].task is Task.TAGGING else 3
    )
    rows = recipe.training.limit or TRAIN_ROWS[recipe.data]
    add("training", 3 * rows * epochs, shape(recipe.data)[0])  # two more, for both gradients

report(
    "The paper preset, estimated",
    ["Work", "Runs", "Million passes", "PFLOP"],
    [
        [work, f"{runs:.0f}", f"{passes / 1e6:,.1f}", f"{tokens * FLOP_A_TOKEN / 1e15:,.0f}"]
        for work, (runs, passes, tokens) in sorted(totals.items(), key=lambda item: -item[1][2])
    ],
)
