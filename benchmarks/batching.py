"""The scheduler against one sequence at a time: the same searches, side by side."""

from dataclasses import replace
from pathlib import Path

import harness
import typer

from subvert.batching import ONE_AT_A_TIME
from subvert.data.examples import read_corpus, targets_of
from subvert.data.labels import with_model_labels
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.runner.campaign import Campaign, Plan
from subvert.settings.catalogue import resolve_attack


def main(data: Path, attack: str = "cwba", rows: int = 100) -> None:
    """DATA is a folder with sst2/test.parquet."""
    batched = Runtime.choose()
    runtimes = {"batched": batched, "one at a time": replace(batched, limits=ONE_AT_A_TIME)}
    corpus = read_corpus(str(data / "sst2/test.parquet")).sample(rows, seed=0)
    plan = Plan(attack, resolve_attack(attack, {}, corpus.task, has_proxy=False))
    table, seconds, outcomes = [], [], []
    for name, runtime in runtimes.items():
        victim = Classifier.load(harness.SST2_VICTIM, runtime)
        campaign = Campaign(plan, victim)
        targets = targets_of(with_model_labels(corpus, victim.labels, victim.name))
        outcomes.append({outcome.target.row: outcome for outcome in campaign.run(targets)})
        seconds.append(campaign.seconds)
        passes = victim.tally.forward + victim.tally.backward
        table.append([name, str(passes), f"{campaign.seconds:.1f}"])
    same = sum(outcomes[0][row] == outcomes[1][row] for row in outcomes[0])
    harness.report(
        f"Batching {attack} on SST-2",
        ["Scheduler", "Passes", "Seconds"],
        table,
        f"Batched is {seconds[1] / seconds[0]:.2f} times as fast. {same} of {len(outcomes[0])} "
        "outcomes are the same in text, status and every count.",
    )


if __name__ == "__main__":
    typer.run(main)
