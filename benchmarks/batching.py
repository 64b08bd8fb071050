"""The scheduler against one sequence at a time: the same searches, side by side."""

from dataclasses import replace
from pathlib import Path

import harness
import torch
import typer

from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.scheduling.scheduler import ONE_AT_A_TIME
from subvert.tasks.catalogue import targets_of
from subvert.tasks.labels import with_model_labels
from subvert.tasks.reading import read_corpus

STOCK = "one at a time, on torch's own linear layers"


def main(data: Path, attack: str = "cwba", rows: int = 100) -> None:
    """DATA is a folder with sst2/test.parquet."""
    batched = Runtime.choose()
    singly = replace(batched, limits=ONE_AT_A_TIME)
    runtimes = {"batched": batched, "one at a time": singly, STOCK: singly}
    corpus = read_corpus(str(data / "sst2/test.parquet")).sample(rows, seed=0)
    plan = AttackPlan.resolve(attack, {}, corpus.task, has_proxy=False)
    table, seconds, outcomes = [], [], []
    for name, runtime in runtimes.items():
        victim = Classifier.load(harness.SST2_VICTIM, runtime)
        for module in victim.network.modules() if name == STOCK else ():
            if isinstance(module, torch.nn.Linear):
                module.__class__ = torch.nn.Linear
        prepared_attack = PreparedAttack(plan, victim)
        targets = targets_of(with_model_labels(corpus, victim.labels, victim.name))
        outcomes.append({outcome.target.row: outcome for outcome in prepared_attack.run(targets)})
        seconds.append(prepared_attack.seconds)
        passes = victim.tally.forward + victim.tally.backward
        same = sum(outcome == outcomes[0][row] for row, outcome in outcomes[-1].items())
        times = (f"{seconds[-1]:.1f}", f"{seconds[-1] / seconds[0]:.2f}")
        table.append([name, str(passes), *times, f"{same}/{len(targets)}"])
    harness.report(
        f"Batching {attack} on SST-2",
        ["Engine", "Passes", "Seconds", "Against batched", "Same outcomes"],
        table,
        "Outcomes are the same if they agree in text, status and every count.",
    )


if __name__ == "__main__":
    typer.run(main)
