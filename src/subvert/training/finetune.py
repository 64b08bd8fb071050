"""Fine-tune a pretrained encoder into an ordinary model folder."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf

from subvert.data.examples import Corpus
from subvert.data.labels import training_labels, with_model_labels
from subvert.identity.code import code_digest, libraries_digest
from subvert.models import loading
from subvert.models.card import ModelCard
from subvert.models.identity import model_identity
from subvert.models.runtime import Runtime
from subvert.models.subwords import Subwords
from subvert.records import Example, Task
from subvert.settings.run import TrainingSettings
from subvert.training.checkpoints import Checkpoints
from subvert.training.features import characters_in, rows_digest
from subvert.training.learner import Learner, usual_learning_rate
from subvert.training.model_folder import check_free, save_model, training_into

Progress = Callable[[int, int], None]  # steps done, steps in all
_WARM_UP = 0.1  # of the steps
_SORTED_TOGETHER = 50  # batches at most: enough to keep padding low, and still mix the rows


def fine_tune(
    base_model: str,
    corpus: Corpus,
    out: Path,
    settings: TrainingSettings,
    seed: int,
    runtime: Runtime,
    progress: Progress | None = None,
    scratch: Path | None = None,
    code: str = "",
) -> dict[str, Any]:
    """Train, write the folder `out`, and return what was done.

    A run that was stopped goes on from its checkpoint, in `scratch` or else in `out`. `code` is a
    digest of whatever else the caller's result depends on.
    """
    if scratch is None:  # or else the folder is a workflow's own
        check_free(out)
    labels, tagging = training_labels([corpus]), corpus.task is Task.TAGGING
    corpus = with_model_labels(corpus, labels, base_model)
    examples = corpus.labelled().sample(settings.limit, seed).examples
    config = loading.load_encoder_config(base_model)
    tokenizer = loading.load_tokenizer(base_model)
    subwords = Subwords(tokenizer, min(loading.window_of(config, tokenizer), settings.max_length))
    tokenizer.padding_side = "left" if config.model_type == "xlnet" else "right"
    epochs = settings.epochs or (5.0 if tagging else 3.0)
    rate = settings.learning_rate or usual_learning_rate(config, tagging)
    used = settings.plain() | {"epochs": epochs, "learning_rate": rate}
    network = _new_network(base_model, labels, tagging, seed)
    card = ModelCard(base_model, tuple(labels), tagging)
    request = {
        **{"seed": seed, **used, "labels": labels, "rows": rows_digest(examples)},
        "base model": model_identity(card, network, tokenizer),
        "precision": str(runtime.dtype),
        **{"code": code_digest(__name__) + code, "libraries": libraries_digest()},
    }
    with training_into(out, request, scratch) as checkpoints:
        learner = Learner(network, card, subwords, runtime)
        steps = math.ceil(epochs * math.ceil(len(examples) / settings.batch_size))
        batches = _batches(examples, settings.batch_size, seed)
        loss = _train(learner, batches, steps, rate, checkpoints, progress)
        details = {
            "task": corpus.task.value,
            "labels": labels,
            "rows": len(examples),
            "seed": seed,
            "settings": used,
            "mean_training_loss": loss,
        }
        save_model(network, tokenizer, out, base_model, details)
    return details


def _train(
    learner: Learner,
    batches: Iterator[tuple[list[Example], int]],
    steps: int,
    rate: float,
    checkpoints: Checkpoints,
    progress: Progress | None,
) -> float:
    """Returns the mean loss."""
    state = checkpoints.restore(learner) or {"steps": 0, "loss": 0.0}
    warm_up = math.ceil(_WARM_UP * steps)
    for step, (batch, seed) in islice(enumerate(batches), state["steps"], steps):
        share = min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
        state = {"steps": step + 1, "loss": state["loss"] + learner.step(batch, rate * share, seed)}
        checkpoints.save_if_due(learner, state)
        if progress is not None:
            progress(step + 1, steps)
    return state["loss"] / steps


def _batches(
    examples: Sequence[Example], size: int, seed: int
) -> Iterator[tuple[list[Example], int]]:
    """Epoch after epoch, each batch of like lengths, and with a seed for its dropout."""
    span = size * min(_SORTED_TOGETHER, max(1, len(examples) // (4 * size)))
    for epoch in count():
        rng = np.random.default_rng([seed, epoch])
        order = [examples[index] for index in rng.permutation(len(examples))]
        for start in range(0, len(order), span):
            order[start : start + span] = sorted(order[start : start + span], key=characters_in)
        for start in rng.permutation(range(0, len(order), size)):
            yield order[start : start + size], int(rng.integers(2**31))


def _new_network(base_model: str, labels: list[str], tagging: bool, seed: int) -> Any:
    head = hf.AutoModelForTokenClassification if tagging else hf.AutoModelForSequenceClassification
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)  # the new head's weights are drawn as it loads
        network, _ = loading.load_network(
            head,
            base_model,
            id2label=dict(enumerate(labels)),
            label2id={label: index for index, label in enumerate(labels)},
            problem_type=None,
            ignore_mismatched_sizes=True,  # a base with another head gets a new one
        )
    return network
