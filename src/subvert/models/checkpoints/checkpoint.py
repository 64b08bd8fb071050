"""Get our own copy of a fine-tuned network, from a folder, the hub or the user's memory."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from subvert.errors import InputError
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.adapters import Adapter
from subvert.models.checkpoints.card import ModelCard, not_fine_tuned
from subvert.models.checkpoints.identity import note_commit
from subvert.models.hardware.linear import reroute_linear_layers
from subvert.tasks.flagging import NO_RULE, DecisionRule


class Checkpoint(NamedTuple):
    card: ModelCard
    network: Any
    tokenizer: Any


def load_checkpoint(name: str, rule: DecisionRule = NO_RULE) -> Checkpoint:
    config = loading.load_config(name)
    card = ModelCard.of(name, config, config.architectures or [], rule)
    if (adapter := Adapter.read(name)) and adapter.may_be_multi_label:
        caveat = (
            f"The adapter {name} has no config.json, so its head is taken to pick one label, and "
            f"its labels have no names. {adapter.config_remedy}"
        )
        card = replace(card, caveats=(*card.caveats, caveat))
    tokenizer = loading.load_tokenizer(name)
    return _with_caveats(card, load_trained(card, config), tokenizer, config.dtype)


def load_trained(card: ModelCard, config: Any) -> Any:
    name = card.name
    network, missing = loading.load_fine_tuned(loading.auto_class(card.head), name)
    if missing and not config.architectures:
        raise InputError(
            f"The config.json of {name} names no architectures, and its weights are not a "
            "classifier's. Name its class there if it is a tagger, or else use subvert train."
        )
    if missing:
        raise not_fine_tuned(name)
    note_commit(network, name)
    return network


def copy_checkpoint(
    network: Any, tokenizer: Any, rule: DecisionRule = NO_RULE, problem_type: str | None = None
) -> Checkpoint:
    """Copy a network, so that the original keeps its mode, weights, gradients and device."""
    name = network.name_or_path or type(network).__name__
    if getattr(network, "is_quantized", False) or _has_quantized_layers(network):
        raise InputError(
            f"{name} is quantized, so it has no gradients. Attack it as a function from texts to "
            "scores, with the float model as its proxy."
        )
    heads = [parent.__name__ for parent in type(network).__mro__]
    config = copy.copy(network.config)
    config.problem_type = problem_type or config.problem_type
    card = ModelCard.of(name, config, heads, rule)
    loading.check_tokenizer(name, tokenizer)
    if (outputs := getattr(network, "num_labels", config.num_labels)) != config.num_labels:
        raise loading.wrong_label_count(name, config.num_labels, outputs)
    dtype, network = network.dtype, copy.deepcopy(network).to(torch.float32)
    network.config.problem_type = config.problem_type
    reroute_linear_layers(network)
    return _with_caveats(card, network, tokenizer, dtype)


def _with_caveats(card: ModelCard, network: Any, tokenizer: Any, dtype: Any) -> Checkpoint:
    """Add a caveat for each way in which we may run the model otherwise than its owner does."""
    caveats, rows = list(card.caveats), len(network.get_input_embeddings().weight)
    if len(tokenizer) > rows:
        caveats.append(
            f"The tokenizer has {len(tokenizer):,} pieces, and {card.name} knows {rows:,}. "
            "Check that it is the model's own."
        )
    if dtype in (torch.float16, torch.bfloat16):
        caveats.append(
            f"{card.name} has {str(dtype).removeprefix('torch.')} weights, and is judged in "
            "float32. Near a tie, it may answer otherwise in its own precision."
        )
    if not loading.positions_of(network.config) and tokenizer.model_max_length >= loading.NO_LIMIT:
        caveats.append(
            f"Neither {card.name} nor its tokenizer limits a text's length, so the first "
            f"{loading.DEFAULT_WINDOW} pieces are read. To read more, set model_max_length."
        )
    return Checkpoint(replace(card, caveats=tuple(caveats)), network, tokenizer)


def _has_quantized_layers(network: Any) -> bool:
    return any(".quantized" in type(layer).__module__ for layer in network.modules())
