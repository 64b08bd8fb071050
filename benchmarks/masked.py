"""One small model behind wrappers that weaken a search, and whether the true figure still shows."""

import copy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import torch
import transformers as hf

import subvert
from subvert.reporting.one_edit import OneEditAccuracy

TOKENIZER = "distilbert/distilbert-base-uncased"
ONE_EDIT = {"max_edits": 1, "noise": False, "check_meaning": False, "quiet": True}


def small_model(data: Path) -> tuple[Any, Any]:
    """Train a one-layer BERT on SST-2, unless an earlier run has."""
    base, folder = (harness.OUT / "models" / name for name in ("small-base", "small"))
    if not (folder / "config.json").exists():
        torch.manual_seed(0)
        sizes = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 128}
        hf.BertModel(hf.BertConfig(num_hidden_layers=1, **sizes)).save_pretrained(base)
        hf.AutoTokenizer.from_pretrained(TOKENIZER).save_pretrained(base)
        plan = {"epochs": 2, "learning_rate": 2e-3, "batch_size": 32}
        subvert.train(base, data / "sst2/train.parquet", out=folder, training=plan, quiet=True)
    network = hf.AutoModelForSequenceClassification.from_pretrained(folder)
    return network, hf.AutoTokenizer.from_pretrained(folder)


def wrappers(network: Any, tokenizer: Any) -> dict[str, Any]:
    """None of these changes a prediction."""
    labels = list(network.config.id2label.values())

    def with_last_layer(change: Callable[[Any], Any]) -> tuple[Any, Any]:
        twin = copy.deepcopy(network)
        change(twin.classifier)
        return twin, tokenizer

    def shrink(layer: Any) -> None:
        layer.weight.data *= 1e-6
        layer.bias.data *= 1e-6

    def saturate(layer: Any) -> None:
        layer.register_forward_hook(lambda _, __, logits: (1e6 * (logits - logits.flip(1))).tanh())

    @torch.no_grad()
    def best(texts: list[str]) -> list[int]:
        inputs = tokenizer(texts, padding=True, return_tensors="pt")
        return network(**inputs).logits.argmax(1).tolist()

    return {
        "as it is": (network, tokenizer),
        "logits times 1e-6": with_last_layer(shrink),
        "tanh(1e6 × margin)": with_last_layer(saturate),
        "scores of 0 and 1": lambda texts: [
            {name: float(at == said) for at, name in enumerate(labels)} for said in best(texts)
        ],
        "labels alone": lambda texts: [labels[said] for said in best(texts)],
    }


def main(data: Path, rows: int = 100, longest: int = 55) -> None:
    """DATA is a folder with sst2/{train,test}.parquet."""
    test = harness.short_rows(data, rows, longest)
    models, table = wrappers(*small_model(data)), []
    truth = subvert.attack(models["as it is"], test, verify="exact", **ONE_EDIT)
    floor = round(truth.accuracy_under_attack.value + 0.02, 2)
    for name, model in models.items():
        started = time.perf_counter()
        figure = OneEditAccuracy(
            **subvert.attack(model, test, **ONE_EDIT).summary["one_edit_accuracy"]
        )
        seconds = f"{time.perf_counter() - started:.0f}"
        verdict = subvert.gate(model, test, min_accuracy_under_attack=floor, quiet=True)
        table.append([name, str(figure.survivors), str(figure), seconds, str(verdict.decision)])
    headings = [
        "Model",
        "Survive the search",
        "The default's figure",
        "Seconds",
        f"Floor of {floor}",
    ]
    harness.report("Masked models", headings, table, f"The truth is {truth.accuracy_under_attack}.")
