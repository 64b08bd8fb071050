"""Would a compiled victim screen candidates faster? One batch of the usual size, both ways."""

import time
from typing import Any

import harness
import torch
import typer
from transformers import AutoModelForSequenceClassification

from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.settings.run import Hardware


def seconds(network: Any, ids: torch.Tensor) -> float:
    started = time.perf_counter()
    network(input_ids=ids)
    return time.perf_counter() - started


@torch.no_grad()
def main(precision: str = "float32", repeats: int = 10) -> None:
    """Needs a C++ compiler."""
    runtime = Runtime.choose(Hardware(device="cpu", precision=precision))
    stock = AutoModelForSequenceClassification.from_pretrained(
        harness.SST2_VICTIM, dtype=runtime.dtype
    )
    networks = {
        "subvert's": Classifier.load(harness.SST2_VICTIM, runtime).search_network,
        "torch.compile": torch.compile(stock.eval(), dynamic=True, options={"freezing": True}),
    }
    ids = torch.randint(1000, 20_000, (16, 26), generator=torch.Generator().manual_seed(0))
    first = {name: seconds(network, ids) for name, network in networks.items()}
    turns = [{name: seconds(n, ids) for name, n in networks.items()} for _ in range(repeats)]
    table = [
        [name, f"{first[name]:.1f}", f"{1000 * min(turn[name] for turn in turns):.0f}"]
        for name in networks
    ]
    harness.report("A batch of 16 sentences", ["Network", "First call, s", "Later, ms"], table)


if __name__ == "__main__":
    typer.run(main)
