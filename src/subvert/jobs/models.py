"""From whatever the user calls a model to a victim and its proxy."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import torch

from subvert.errors import InputError
from subvert.jobs import pipelines
from subvert.lexicon.defences import defence_of
from subvert.models import loading
from subvert.models.black_box import BlackBox
from subvert.models.checkpoint import Checkpoint, copy_checkpoint, load_checkpoint
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.models.victim import Victim
from subvert.settings.audit import AuditSettings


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


def open_victim(
    model: Model, settings: AuditSettings, runtime: Runtime, proxy: Classifier | None = None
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
        victim = BlackBox(call, runtime, names, threshold, given.max_calls, given.batch_size)
        victim.caveats = (*victim.caveats, *caveats)
    else:
        victim = open_network(model, runtime, settings.threshold)
        if settings.threshold is not None and victim.threshold is None:
            raise InputError(f"{victim.name} picks its best label, so it takes no --threshold.")
    victim.defence = defence_of(settings.defence)
    return victim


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
