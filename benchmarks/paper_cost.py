"""What workflow/presets/paper.yaml would cost, from counted passes.

    python benchmarks/paper_cost.py DATA [--results results/cpu]

It needs the CPU preset's runs on SST-2, AG News and CoNLL-2003. CWBA and T-PGD differ too much
between presets, so their papers' settings are counted here, on a few rows.
"""

import argparse
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd
import yaml
from harness import SST2_VICTIM, attack, report
from transformers import AutoTokenizer

from subvert.data.examples import read_corpus, targets_of
from subvert.records import Task
from subvert.settings.tables import RunSpec
from subvert.settings.workflow import WorkflowConfig
from subvert.tables.rates import first_right

FLOP_A_TOKEN = 2 * 85e6  # one pass through the layers of a base-size encoder
PASSES = ["forward_passes", "backward_passes", "proxy_passes"]
GROW_WITH_LENGTH = {"deepwordbug", "textfooler", "bert-attack", "bae", "pwws", "pso", "charmer"}
GBDA_PAPER_FACTOR = (100 * 10) / (60 * 2)  # steps times samples, in the two presets
# The hub's training splits, as their cards give them. Yelp and Amazon are the polarity sets.
TRAIN_ROWS = {
    **{"sst2": 67_349, "mnli": 392_702, "ag_news": 120_000, "yelp": 560_000, "imdb": 25_000},
    **{"amazon": 3_600_000, "dbpedia": 560_000, "atis": 4_978, "snips": 13_084},
    **{"conll2003": 14_041, "ontonotes": 59_924},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--results", type=Path, default=Path("results/cpu"))
parser.add_argument("--rows", type=int, default=4, help="of SST-2; CoNLL-2003 has twice as many")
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


@cache
def counted_with_papers_settings(method: str, data: str) -> float:
    rows = arguments.rows * (2 if data == "conll2003" else 1)
    flags = ["--attack", method, "--set", f"{method}.preset=paper", "--limit", rows]
    if method == "tpgd":
        flags += ["--proxy", SST2_VICTIM, "--set", "tpgd.layer=5"]
    else:  # the drawing's size changes no count, and the default's vectors are cached
        flags += ["--set", "cwba.glyphs={width: 96, height: 32, font_size: 22}"]
    victim = arguments.results / "models" / f"minilm-{data}"
    result = attack(
        f"paper-{method}-{data}", victim, arguments.data / data / "test.parquet", *flags
    )
    print(f"{method} on {data}, with the paper's settings: {', '.join(result.cells()[:5])}")
    return result.attacked[PASSES].sum(axis=1).mean()


def passes_a_target(run: RunSpec) -> float:
    tagging = config.datasets[run.data].task is Task.TAGGING
    if run.attack in ("cwba", "tpgd"):
        return counted_with_papers_settings(run.attack, "conll2003" if tagging else "sst2")
    near = "conll2003" if tagging else "sst2" if run.data in ("sst2", "mnli") else "ag_news"
    name = f"{run.attack}+distilbert-{near}" if run.proxy else run.attack
    outcomes = pd.read_parquet(
        arguments.results / f"runs/{near}/minilm-{near}/{name}/outcomes.parquet"
    )
    passes = first_right(outcomes)[PASSES].sum(axis=1).mean()
    if run.attack in GROW_WITH_LENGTH and not tagging:
        passes *= shape(run.data)[0] / shape(near)[0]
    return passes * (GBDA_PAPER_FACTOR if run.attack == "gbda" else 1)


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
