"""From whatever the user calls a model to a victim and its proxy."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import torch

from subvert.data.spans import is_span, span_items
from subvert.errors import InputError
from subvert.identity.files import file_digest
from subvert.identity.function_file import FunctionFile
from subvert.lexicon.defences import defence_of
from subvert.models import loading
from subvert.models.card import DEFAULT_THRESHOLD, ModelCard
from subvert.models.checkpoint import Checkpoint, copy_checkpoint, load_checkpoint, load_trained
from subvert.models.classifier import Classifier
from subvert.models.function_tagger import FunctionTagger
from subvert.models.function_victim import FunctionVictim
from subvert.models.identity import model_identity
from subvert.models.runtime import Runtime
from subvert.models.victim import Victim
from subvert.operations import pipelines, wrapping
from subvert.operations.importing import among_its_neighbours, imported
from subvert.operations.options import AttackOptions
from subvert.operations.own_words import own_words
from subvert.records import Access
from subvert.storage.cache import digest
from subvert.tasks.catalogue import TAGS, head_named


@dataclass(frozen=True)
class Function:
    """A function from texts to labels or scores, and how it may be called."""

    call: Callable[[list[Any]], Any]
    labels: Sequence[str] = ()
    max_calls: int | None = None
    batch_size: int = 32
    version: str | None = None  # under which it always answers alike, so that a run can resume
    name: str | None = None


# A hub id, a folder or FILE.py:NAME, a network, (network, tokenizer), a pipeline, or a function
Model: TypeAlias = str | os.PathLike[str] | tuple[Any, Any] | Callable[..., Any] | Function


def is_function(model: Model) -> bool:
    model = _from_its_file(model)
    if pipelines.is_pipeline(model):
        return pipelines.must_be_called(model)
    return isinstance(model, Function) or (
        callable(model) and not isinstance(model, torch.nn.Module)
    )


def called_as(
    model: Any,
    labels: Sequence[str],
    max_calls: int | None,
    batch_size: int,
    version: str | None = None,
) -> Model:
    """A function with the way that it may be called. Any other model stays as it is."""
    if not is_function(model):
        if labels or max_calls is not None:
            raise InputError(
                "labels and max_calls are for a function. Use map_label or max_queries."
            )
        if version is not None:
            raise InputError("version is for a function. A network is known by its weights.")
        return model
    if batch_size < 1:
        raise InputError(f"batch_size must be 1 or more, not {batch_size}.")
    given = _as_function(model)
    return replace(
        given,
        labels=tuple(map(str, labels)),
        max_calls=max_calls,
        batch_size=batch_size,
        version=given.version if version is None else digest(version, given.version),
    )


def _from_its_file(model: Model) -> Model:
    if not (named := FunctionFile.named(model)):
        return model
    if not is_function(found := imported(named)):
        return found
    version = digest(named.version, file_digest(named.path)) if named.version else None
    call = found if pipelines.is_pipeline(found) else among_its_neighbours(named, found)
    return Function(call, version=version, name=str(model))


def _as_function(model: Any) -> Function:
    model = _from_its_file(model)
    return model if isinstance(model, Function) else Function(model)


def open_victim(
    model: Model,
    settings: AttackOptions,
    runtime: Runtime,
    proxy: Classifier | None = None,
    is_tagged: bool = False,
) -> Victim:
    """Only the rows tell whether a function is a tagger: `is_tagged` says that they hold tags."""
    victim: Victim
    words = own_words(settings)
    if settings.candidate_label:
        model, is_tagged = _zero_shot(model, settings, runtime), False
    if is_function(model):
        victim = _open_function(_as_function(model), settings, runtime, proxy, is_tagged)
    else:
        try:
            victim = open_network(model, runtime, settings.threshold)
        except loading.NoOffsets as error:
            called = _without_offsets(_from_its_file(model), runtime, error)
            victim = _open_function(called, settings, runtime, proxy, False)
        check_threshold(victim, settings.threshold)
    victim.defence, victim.own_words = defence_of(settings.defence, words), words
    return victim


def gives_spans(model: Model, text: str) -> bool | None:
    """By one call, of a plain function. None for any other model, which shows what it is."""
    if not is_function(model) or pipelines.is_pipeline(call := _as_function(model).call):
        return None
    try:
        items = span_items(next(iter(call([text]))))
    except Exception:  # it will fail again, where that is reported
        return False
    return items is not None and all(map(is_span, items))


def _open_function(
    given: Function,
    settings: AttackOptions,
    runtime: Runtime,
    proxy: Classifier | None,
    is_tagged: bool,
) -> FunctionVictim:
    call, names, threshold, caveats = given.call, given.labels, settings.threshold, []
    if pipelines.is_pipeline(call):
        is_tagged = pipelines.is_tagger(call)
        call, own_names, usual, caveat = pipelines.as_function(call, threshold)
        names, caveats = own_names or names, [caveat]
        threshold = usual if threshold is None else threshold
    if not names and proxy and proxy.threshold is None:
        names = proxy.labels
    kind = FunctionTagger if is_tagged else FunctionVictim
    victim = kind(call, runtime, names, threshold, given.max_calls, given.batch_size)
    victim.name, victim.caveats = given.name or victim.name, (*victim.caveats, *caveats)
    if given.version is not None:
        victim.fingerprint = digest(victim.name, given.version)
    return victim


def _zero_shot(model: Model, settings: AttackOptions, runtime: Runtime) -> Function:
    if is_function(model):
        raise InputError(
            "A function or a zero-shot pipeline has its labels. Drop --candidate-label."
        )
    opened, labels = open_checkpoint(model, None), settings.candidate_label
    version = digest(model_identity(*opened), labels, settings.template)
    pipeline = wrapping.zero_shot_pipeline(opened, labels, settings.template, runtime)
    return Function(pipeline, version=version, name=opened.card.name)


def _without_offsets(model: Any, runtime: Runtime, error: InputError) -> Function:
    """A classifier is then called through its pipeline. A tagger's answers could not be placed."""
    if pipelines.is_pipeline(model):
        if pipelines.is_tagger(model):
            raise error
        return Function(model)
    network, tokenizer = model if isinstance(model, tuple) else (model, None)
    name = getattr(network, "name_or_path", None)
    if not isinstance(network, torch.nn.Module):
        name = str(Path(network).expanduser()) if str(network)[:1] == "~" else os.fspath(network)
        network = load_trained(ModelCard.read(name, DEFAULT_THRESHOLD), loading.load_config(name))
    if head_named([type(network).__name__]) in (None, TAGS):
        raise error
    tokenizer = tokenizer or loading.load_any_tokenizer(str(name))
    return Function(wrapping.text_pipeline(network, tokenizer, runtime), name=name or None)


def check_threshold(model: Victim | ModelCard, threshold: float | None) -> None:
    if threshold is not None and model.threshold is None:
        raise InputError(f"{model.name} picks its best label, so it takes no --threshold.")


def open_network(model: Model, runtime: Runtime, threshold: float | None) -> Classifier:
    return Classifier(*open_checkpoint(model, threshold), runtime)


def open_proxy(model: Model, runtime: Runtime, threshold: float | None) -> Classifier:
    proxy = open_network(model, runtime, threshold)
    if proxy.access is not Access.GRADIENTS:
        raise InputError(f"{proxy.name} gives no gradients, so it cannot be a proxy.")
    return proxy


def open_checkpoint(model: Any, threshold: float | None) -> Checkpoint:
    if isinstance(model := _from_its_file(model), Function):
        raise InputError(f"{model.name} is a function, which has no weights to read or train.")
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        return load_checkpoint(str(Path(name).expanduser()) if name[:1] == "~" else name, threshold)
    if pipelines.is_pipeline(model):
        return pipelines.as_checkpoint(model, threshold)
    network, tokenizer = model if isinstance(model, tuple) and len(model) == 2 else (model, None)
    if not (isinstance(network, torch.nn.Module) and hasattr(network, "name_or_path")):
        raise InputError(
            f"A {type(network).__name__} is no transformers model, pipeline, folder or hub id.\n"
            "A victim may also be a function from a list of texts to labels or scores."
        )
    if tokenizer is None and not network.name_or_path:
        raise InputError("This model needs its tokenizer: pass (model, tokenizer).")
    tokenizer = tokenizer or loading.load_tokenizer(str(network.name_or_path))
    return copy_checkpoint(network, tokenizer, threshold)
