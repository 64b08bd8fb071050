"""Examples a second in batches, against one example at a time on the same device."""

from dataclasses import replace

import harness
import synthetic
import typer

from subvert.data.examples import read_corpus, targets_of
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.records import Status, Target, Task
from subvert.runner.answers import predictions
from subvert.runner.campaign import Campaign, Plan
from subvert.settings.catalogue import resolve_attack
from subvert.settings.run import Budget

WORDS = 25  # about a sentence of SST-2
BUDGET = Budget(max_queries=200)


def rate(plan: Plan, model: str, runtime: Runtime, targets: list[Target], jit: bool) -> float:
    """The second of two runs, so that caches and compilation are out of it."""
    victim, proxy = Classifier.load(model, runtime), Classifier.load(model, runtime)
    searched = proxy if plan.attack == "tpgd" else victim
    if jit:
        searched.search_network.compile(dynamic=True)
    campaign = Campaign(plan, victim, proxy if plan.attack == "tpgd" else None)
    for _ in range(2):
        campaign.seconds = 0.0
        outcomes = list(campaign.run(targets))
    if errors := [outcome.reason for outcome in outcomes if outcome.status is Status.ERROR]:
        raise RuntimeError(errors[0])
    return len(targets) / campaign.seconds


def main(
    rows: int = 512, single_rows: int = 16, layers: int = 12, width: int = 768, jit: bool = False
) -> None:
    """The defaults are BERT-base's sizes. --jit adds torch.compile, which takes minutes."""
    runtime, folder = Runtime.choose(), harness.OUT / f"models/synthetic-{layers}x{width}"
    base = synthetic.base(folder / "base", layers, width)
    model = synthetic.victim(folder / "victim", base, runtime)
    encoder = synthetic.base(folder / "encoder", min(6, layers), min(384, width))
    overrides = {
        "cwba": {"glyphs": {"weights": synthetic.resnet(folder / "resnet")}},
        # A random head decodes noise, so each search runs these restarts in full.
        "tpgd": {"encoder": encoder, "layer": layers, "restarts": 2, "restart_similarity": -1},
        "scalpel": {},
    }
    targets = targets_of(read_corpus(synthetic.TRAIN).sample(rows, seed=0))
    targets = [replace(t, text=" ".join(t.text.split()[:WORDS])) for t in targets]
    answers = predictions(Classifier.load(model, runtime), targets)
    targets = [replace(t, label=answer) for t, answer in zip(targets, answers, strict=True)]
    singly = replace(runtime, limits=replace(runtime.limits, searches=1))
    table = []
    for attack, values in overrides.items():
        plan = Plan(attack, resolve_attack(attack, values, Task.TEXT, attack == "tpgd"), BUDGET)
        one = rate(plan, model, singly, targets[:single_rows], jit=False)
        batched = [rate(plan, model, runtime, targets, each) for each in {False, jit}]
        cells = [text for r in batched for text in (f"{r:.2f}", f"{r / one:.1f}")]
        table.append([attack, f"{one:.2f}", *cells])
    headings = ["Attack", "One at a time", "Batched", "Ratio", *["Compiled", "Ratio"] * jit]
    harness.report(
        f"Examples a second, {layers} layers of width {width}",
        headings,
        table,
        f"{runtime.describe()}, {runtime.limits}. The models are built from their configs.",
        "One at a time still sends one example's candidates as a batch.",
    )


if __name__ == "__main__":
    typer.run(main)
