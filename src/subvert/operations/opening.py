"""From whatever the user calls a model to a victim and its proxy."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import torch

from subvert.errors import InputError
from subvert.lexicon.defences import defence_of
from subvert.models import loading
from subvert.models.card import ModelCard
from subvert.models.checkpoint import Checkpoint, copy_checkpoint, load_checkpoint
from subvert.models.classifier import Classifier
from subvert.models.function_victim import FunctionVictim
from subvert.models.runtime import Runtime
from subvert.models.victim import Victim
from subvert.operations import pipelines
from subvert.operations.options import AttackOptions


@dataclass(frozen=True)
class Function:
    """A function from texts to labels or scores, and how it may be called."""

    call: Callable[[list[Any]], Any]
    labels: Sequence[str] = ()
    max_calls: int | None = None
    batch_size: int = 32


# A hub id or folder, a network, (network, tokenizer), a pipeline, or a function
Model: TypeAlias = str | os.PathLike[str] | tuple[Any, Any] | Callable[..., Any] | Function


def is_function(model: Model) -> bool:
    if pipelines.is_pipeline(model):
        return pipelines.must_be_called(model)
    return isinstance(model, Function) or (
        callable(model) and not isinstance(model, torch.nn.Module)
    )


def called_as(model: Any, labels: Sequence[str], max_calls: int | None, batch_size: int) -> Model:
    """A function with the way that it may be called. Any other model stays as it is."""
    if not is_function(model):
        if labels or max_calls is not None:
            raise InputError(
                "labels and max_calls are for a function. Use map_label or max_queries."
            )
        return model
    if batch_size < 1:
        raise InputError(f"batch_size must be 1 or more, not {batch_size}.")
    return Function(model, tuple(map(str, labels)), max_calls, batch_size)


def open_victim(
    model: Model, settings: AttackOptions, runtime: Runtime, proxy: Classifier | None = None
) -> Victim:
    victim: Victim
    if is_function(model):
        given = model if isinstance(model, Function) else Function(model)  # type: ignore[arg-type]
        call, names, threshold, caveats = given.call, given.labels, settings.threshold, []
        if pipelines.is_pipeline(call):
            call, own_names, usual, caveat = pipelines.as_function(call, threshold)
            names, caveats = own_names or names, [caveat]
            threshold = usual if threshold is None else threshold
        names = names or (proxy.labels if proxy and proxy.threshold is None else ())
        victim = FunctionVictim(call, runtime, names, threshold, given.max_calls, given.batch_size)
        victim.caveats = (*victim.caveats, *caveats)
    else:
        victim = open_network(model, runtime, settings.threshold)
        check_threshold(victim, settings.threshold)
    victim.defence = defence_of(settings.defence)
    return victim


def check_threshold(model: Victim | ModelCard, threshold: float | None) -> None:
    if threshold is not None and model.threshold is None:
        raise InputError(f"{model.name} picks its best label, so it takes no --threshold.")


def open_network(model: Model, runtime: Runtime, threshold: float | None) -> Classifier:
    return Classifier(*open_checkpoint(model, threshold), runtime)


def open_checkpoint(model: Any, threshold: float | None) -> Checkpoint:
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
