"""Decide what kind of model the user gave, and open it as a victim or a proxy."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import torch

from subvert.errors import InputError
from subvert.identity.files import file_digest
from subvert.identity.function_file import FunctionFile
from subvert.lexicon.defences import defence_of
from subvert.lexicon.vocabulary import NO_TOKENIZER, Writing
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.identity import with_settings
from subvert.models.hardware.runtime import Runtime
from subvert.models.hardware.torch_modes import in_callers_mode
from subvert.models.inputs.subwords import Subwords
from subvert.models.victims.classifier import Classifier
from subvert.models.victims.victim import Victim
from subvert.operations import pipelines
from subvert.operations.importing import among_its_neighbours, imported
from subvert.operations.model_kinds import (
    CalledPipeline,
    Function,
    GivenModel,
    NetworkInMemory,
    SavedNetwork,
    TaggingPipeline,
    TextPipeline,
    VictimSetup,
)
from subvert.operations.options import AttackOptions
from subvert.operations.own_words import own_words
from subvert.operations.serving import ServedModel, model_name
from subvert.records import Access
from subvert.storage.cache import digest
from subvert.tasks.classification import Head
from subvert.tasks.flagging import DecisionRule

# A hub id, a folder or FILE.py:NAME, a network, (network, tokenizer), a pipeline, or a function
Model: TypeAlias = str | os.PathLike[str] | tuple[Any, Any] | Callable[..., Any]


def recognise(model: Model) -> GivenModel:
    """Find out what the user gave. This loads no weights, but it runs a file that is named."""
    if named := FunctionFile.named(model):
        return _from_file(named, str(model))
    if isinstance(model, str | os.PathLike):
        return SavedNetwork(model_name(model))
    if isinstance(model, ServedModel):
        return replace(_from_pipeline(model.pipeline), vocabulary=model.front_end)
    if pipelines.is_pipeline(model):
        return _from_pipeline(model)
    if callable(model) and not isinstance(model, torch.nn.Module):
        return Function(in_callers_mode(model))
    return _from_memory(model)


def open_victim(
    model: GivenModel,
    options: AttackOptions,
    runtime: Runtime,
    proxy: Classifier | None = None,
    rows_are_tagged: bool = False,
) -> Victim:
    """Open the model, and put its own front end and the options' defences in front of it."""
    words = own_words(options)
    victim = model.victim(VictimSetup(options, runtime, proxy, rows_are_tagged))
    front_end = model.front_end()
    victim.reads_known_words = bool(front_end) or "vocabulary" in options.defence
    if victim.reads_known_words:
        check_front_end_fits(victim.head)
    if front_end:
        victim.front_end = str(front_end)
        victim.fingerprint = with_settings(victim.fingerprint, front_end.identity)
    writing = writing_for(victim.subwords) if isinstance(victim, Classifier) else NO_TOKENIZER
    victim.defence, victim.own_words = defence_of(options.defence, words, front_end, writing), words
    return victim


def check_front_end_fits(head: Head) -> None:
    if head.per_token:
        raise InputError(
            "The vocabulary front end masks unknown words, and those are the names that a tagger "
            "must find. Drop --defence vocabulary."
        )


def writing_for(subwords: Subwords) -> Writing:
    return Writing(subwords.mask_token or "", keeps_case=not subwords.lowercases)


def open_proxy(model: GivenModel, runtime: Runtime, rule: DecisionRule) -> Classifier:
    proxy = Classifier(*model.checkpoint(rule), runtime)
    if proxy.access is not Access.GRADIENTS:
        raise InputError(f"{proxy.name} gives no gradients, so it cannot be a proxy.")
    return proxy


def _from_file(named: FunctionFile, name: str) -> GivenModel:
    model = recognise(imported(named))
    if not isinstance(model, Function):
        return model
    if not isinstance(model, CalledPipeline):
        model = replace(model, call=among_its_neighbours(named, model.call))
    version = digest(named.version, file_digest(named.path)) if named.version else None
    return replace(model, version=version, name=name)


def _from_pipeline(pipeline: Any) -> GivenModel:
    if reason := pipelines.reason_to_call(pipeline):
        return CalledPipeline(pipeline, reason=reason)
    return TaggingPipeline(pipeline) if pipelines.is_tagger(pipeline) else TextPipeline(pipeline)


def _from_memory(model: Any) -> NetworkInMemory:
    network, tokenizer = model if isinstance(model, tuple) and len(model) == 2 else (model, None)
    if not (isinstance(network, torch.nn.Module) and hasattr(network, "name_or_path")):
        raise InputError(
            f"A {type(network).__name__} is not a transformers model, pipeline, folder or id.\n"
            "A victim may also be a function from a list of texts to labels or scores."
        )
    if tokenizer is None:
        if not network.name_or_path:
            raise InputError("This model needs its tokenizer: pass (model, tokenizer).")
        tokenizer = loading.load_any_tokenizer(str(network.name_or_path))
    return NetworkInMemory(network, tokenizer)
