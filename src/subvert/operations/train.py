"""Fine-tune a pretrained model into an ordinary model folder."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from subvert.data.corpus import Corpus
from subvert.identity.code import code_digest
from subvert.identity.request import Request
from subvert.identity.rows import rows_identity
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.card import ModelCard
from subvert.models.checkpoints.identity import model_identity
from subvert.models.families import family_of
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Subwords
from subvert.settings.run import Hardware
from subvert.tasks.catalogue import ROWS
from subvert.tasks.labels import training_labels, with_model_labels
from subvert.training.finetune import ShowSteps, fine_tune, shuffled_batches
from subvert.training.learner import Learner, usual_learning_rate
from subvert.training.model_folder import ModelFolder
from subvert.training.settings import TrainRequest


def train(
    request: TrainRequest,
    corpus: Corpus,
    out: Path,
    hardware: Hardware | None = None,
    progress: ShowSteps = lambda done, steps: None,
    scratch: Path | None = None,
    code: str = "",
) -> dict[str, Any]:
    """Train, write the folder `out`, and return what was done.

    A run that was stopped goes on from its checkpoint, in `scratch` or else in `out`. `code` is a
    digest of whatever else the caller's result depends on.
    """
    folder = ModelFolder(out, [request.base], scratch=scratch)
    folder.check()
    base, settings, seed = request.base, request.training, request.seed
    runtime, head = Runtime.choose(hardware), ROWS[corpus.task].head
    if request.skip_rows:
        ordered = corpus.labelled().sample(None, seed).examples
        corpus = replace(corpus, examples=ordered[request.skip_rows :])
    labels = training_labels([corpus])
    examples = (
        with_model_labels(corpus, labels, base).labelled().sample(settings.limit, seed).examples
    )
    config, tokenizer = loading.load_config(base), loading.load_tokenizer(base)
    if tokenizer.pad_token is None:  # as with most decoders; the saved model then takes batches
        tokenizer.pad_token = tokenizer.eos_token
    tokenizer.padding_side = "left" if family_of(config).pads_left else "right"
    epochs = settings.epochs or head.epochs
    rate = settings.learning_rate or usual_learning_rate(config, head)
    used = settings.plain() | {"epochs": epochs, "learning_rate": rate}
    card = ModelCard(base, tuple(labels), head)
    network = _new_network(card, seed)
    if getattr(text_config := network.config.get_text_config(), "pad_token_id", None) is None:
        text_config.pad_token_id = tokenizer.pad_token_id
    window = min(loading.window_of_network(network, tokenizer), settings.max_length)
    subwords = Subwords(tokenizer, window)
    if settings.keep_max_length:
        tokenizer.model_max_length = window
    identity = Request(
        {"base model": model_identity(card, network, tokenizer), "rows": rows_identity(examples)},
        {"seed": seed, **used, "labels": labels},
        runtime.dtype,
        code_digest(__name__) + code,
    )
    with folder.training(identity) as checkpoints:
        learner = Learner(network, card, subwords, runtime)
        steps = math.ceil(epochs * math.ceil(len(examples) / settings.batch_size))
        batches = shuffled_batches(examples, settings.batch_size, seed)
        details = {
            "task": corpus.task.value,
            "labels": labels,
            "rows": len(examples),
            "seed": seed,
            "settings": used,
            "mean_training_loss": fine_tune(learner, batches, steps, rate, checkpoints, progress),
        }
        folder.save(network, tokenizer, base, details)
    return details


def _new_network(card: ModelCard, seed: int) -> Any:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)  # the new head's weights are drawn as it loads
        network, _ = loading.load_network(
            loading.auto_class(card.head),
            card.name,
            id2label=dict(enumerate(card.labels)),
            label2id={label: index for index, label in enumerate(card.labels)},
            problem_type=None,
            ignore_mismatched_sizes=True,  # a base with another head gets a new one
        )
    return network
