"""Scalpel's useful arithmetic over its wall time, against this machine's matrix-product rate."""

import time
from pathlib import Path
from typing import Any

import harness
import torch
import typer

from subvert.models.classifier import Classifier
from subvert.models.linear import FrozenLinear
from subvert.models.runtime import Runtime
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.settings.run import Hardware
from subvert.tasks.catalogue import targets_of
from subvert.tasks.labels import with_model_labels
from subvert.tasks.reading import read_corpus

_SIDE = 2048


def product_rates() -> dict[str, float]:
    """The best of several float32 products, in GFLOP/s, by each library that we could use."""
    matrix = torch.randn(_SIDE, _SIDE)
    rates = {}
    for name, product in {"torch.mm": matrix.mm, "oneDNN": FrozenLinear(matrix)}.items():
        seconds = []
        for _ in range(10):
            started = time.perf_counter()
            product(matrix)
            seconds.append(time.perf_counter() - started)
        rates[name] = 2 * _SIDE**3 / min(seconds) / 1e9
    return rates


def count_operations(network: Any) -> list[float]:
    """A list that gains each batch's floating-point operations. Padding counts for nothing."""
    config, operations = network.config, []
    body = [m for m in network.base_model.modules() if isinstance(m, torch.nn.Linear)]
    per_token = 2 * sum(layer.weight.numel() for layer in body)
    per_pair = 4 * config.hidden_size * config.num_hidden_layers

    def count(module: Any, args: Any, inputs: dict[str, torch.Tensor], output: Any) -> None:
        batch, length = inputs.get("input_ids", inputs.get("inputs_embeds")).shape[:2]
        lengths = inputs.get("attention_mask", torch.ones(batch, length)).sum(1).double()
        passes = 2 if output.logits.requires_grad else 1  # frozen weights get no gradient
        operations.append(passes * float((per_token * lengths + per_pair * lengths**2).sum()))

    network.register_forward_hook(count, with_kwargs=True)
    return operations


def main(data: Path, rows: int = 100) -> None:
    """DATA is a folder with sst2/test.parquet."""
    corpus = read_corpus(str(data / "sst2/test.parquet")).sample(rows, seed=0)
    plan = AttackPlan.resolve("scalpel", {}, corpus.task, has_proxy=False)
    table = []
    for precision in ("float32", "bfloat16"):
        runtime = Runtime.choose(Hardware(device="cpu", precision=precision))
        victim = Classifier.load(harness.SST2_VICTIM, runtime)
        targets = targets_of(with_model_labels(corpus, victim.labels, victim.name))
        operations = count_operations(victim.search_network)
        while True:  # until a run finds every piece score in the cache
            operations.clear()
            prepared_attack = PreparedAttack(plan, victim)
            successes = [o for o in prepared_attack.run(targets) if o.edit_distance]
            if not any(prepared_attack.describe()["one_off_passes"].values()):
                break
        rate, peaks = sum(operations) / prepared_attack.seconds / 1e9, product_rates()
        edits = sum(o.edit_distance or 0 for o in successes) / len(successes)
        shares = [f"{rate / peak:.0%} of {peak:.0f}" for peak in peaks.values()]
        cells = [f"{edits:.2f}", f"{prepared_attack.seconds:.1f}", f"{rate:.0f}", *shares]
        table.append([precision, str(len(successes)), *cells])
    headings = ["Search", "Successes", "Edits", "Seconds", "GFLOP/s", *peaks]
    harness.report("Scalpel's arithmetic on SST-2", headings, table)


if __name__ == "__main__":
    typer.run(main)
