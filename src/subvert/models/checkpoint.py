"""A fine-tuned network of our own, from a folder, the hub or the user's memory."""

import copy
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

from subvert.models import loading
from subvert.models.card import ModelCard, not_fine_tuned
from subvert.models.linear import reroute_linear_layers


class Checkpoint(NamedTuple):
    card: ModelCard
    network: Any
    tokenizer: Any


def load_checkpoint(name: str, threshold: float | None = None) -> Checkpoint:
    card = ModelCard.read(name, threshold)
    tokenizer = loading.load_tokenizer(name)
    head = AutoModelForTokenClassification if card.is_tagger else AutoModelForSequenceClassification
    network, missing = loading.load_network(head, name)
    if missing:
        raise not_fine_tuned(name)
    return Checkpoint(card, network, tokenizer)


def copy_checkpoint(network: Any, tokenizer: Any, threshold: float | None = None) -> Checkpoint:
    """Working on a copy leaves the original's mode, weights, gradients and device alone."""
    name = network.name_or_path or type(network).__name__
    heads = [parent.__name__ for parent in type(network).__mro__]
    card = ModelCard.of(name, network.config, heads, threshold)
    loading.check_tokenizer(name, tokenizer)
    network = copy.deepcopy(network).to(torch.float32)
    reroute_linear_layers(network)
    return Checkpoint(card, network, tokenizer)
