"""A pipeline as its user deploys it: as a network where we can copy what it does, or else called.

docs/models.md lists each argument. They are read from the three dicts in which a pipeline keeps
those that it was built with.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from subvert.errors import InputError, listing
from subvert.models import loading
from subvert.models.card import DEFAULT_THRESHOLD, needs_a_threshold
from subvert.models.checkpoint import Checkpoint, copy_checkpoint
from subvert.models.families import family_of
from subvert.tasks.tagging.tags import OUTSIDE, entity_types

_TEXTS = "TextClassificationPipeline"
_TAGS = "TokenClassificationPipeline"
_ZERO_SHOT = "ZeroShotClassificationPipeline"
_CUTS = (True, "longest_first")
# Any other value of these, and any other argument, changes what the network is given.
_HARMLESS = {
    "truncation": (*_CUTS, None, False, "do_not_truncate"),
    "padding": (True, False, "longest", "do_not_pad", "max_length"),
    "add_special_tokens": (True,),
    "return_attention_mask": (True, None),
    "verbose": (True, False),
}
_STEPS_AFTER = {"__call__", "postprocess", "_sanitize_parameters", "run_single"}
_BARE_MODEL = "To audit the model without that, pass (pipeline.model, pipeline.tokenizer)."


class Called(NamedTuple):
    """A pipeline as a function from texts to labels or scores."""

    call: Callable[[list[Any]], Any]
    labels: tuple[str, ...]
    threshold: float | None
    caveat: str


def is_pipeline(model: object) -> bool:
    return any(
        (kind.__name__, kind.__module__) == ("Pipeline", "transformers.pipelines.base")
        for kind in type(model).__mro__
    )


def must_be_called(pipeline: Any) -> bool:
    kind = _stock_class(pipeline).__name__
    if kind in (_ZERO_SHOT, "Pipeline", "ChunkPipeline"):
        return True
    return kind in (_TEXTS, _TAGS) and any(_own_ways(pipeline))


def is_tagger(pipeline: Any) -> bool:
    return _stock_class(pipeline).__name__ == _TAGS


def as_function(pipeline: Any, threshold: float | None) -> Called:
    kind = _stock_class(pipeline).__name__
    labels: tuple[str, ...] = ()
    independent, why = False, f"it has {' and '.join(_own_ways(pipeline)) or 'its own code'}"
    if not hasattr(pipeline.tokenizer, "backend_tokenizer"):
        why = "its tokenizer gives no character offsets"
    if kind == _TAGS:
        ignored = pipeline._postprocess_params.get("ignore_labels", ())
        types = entity_types(map(str, pipeline.model.config.id2label.values()))
        labels = tuple(name for name in types if name not in ignored)
    elif kind == _ZERO_SHOT:
        labels = tuple(pipeline._preprocess_params.get("candidate_labels", ()))
        if not labels:
            raise InputError(
                "This zero-shot pipeline has no candidate labels. Build it with those that you "
                'deploy: pipeline("zero-shot-classification", MODEL, candidate_labels=[...]).'
            )
        independent = pipeline._postprocess_params.get("multi_label", False)
        why = "it is a zero-shot pipeline"
    elif kind == _TEXTS and not _STEPS_AFTER.intersection(_own_methods(pipeline)):
        labels = tuple(name for _, name in sorted(pipeline.model.config.id2label.items()))
        problem = _problem_type(pipeline, threshold)
        if problem == "regression" and threshold is None:
            raise needs_a_threshold(pipeline.model.name_or_path)
        independent = problem == "multi_label_classification"

    def call(texts: list[Any]) -> list[Any]:
        inputs = [t if isinstance(t, str) else {"text": t[0], "text_pair": t[1]} for t in texts]
        if kind == _TAGS or not labels:
            return pipeline(inputs)
        if kind == _ZERO_SHOT:
            found = [dict(zip(a["labels"], a["scores"], strict=True)) for a in pipeline(inputs)]
        else:
            found = [{a["label"]: a["score"] for a in row} for row in pipeline(inputs, top_k=None)]
        return [[scores[label] for label in labels] for scores in found]

    call.__name__ = pipeline.model.name_or_path or type(pipeline).__name__
    caveat = (
        f"The pipeline is attacked as a function, since {why}. Attacks that read gradients are "
        "stronger, and need a proxy."
    )
    return Called(call, labels, DEFAULT_THRESHOLD if independent else None, caveat)


def as_checkpoint(pipeline: Any, threshold: float | None) -> Checkpoint:
    kind = _stock_class(pipeline).__name__
    if kind not in (_TEXTS, _TAGS) and not must_be_called(pipeline):
        raise InputError(
            f"A {kind} neither classifies nor tags texts. Wrap it in a function from a list of "
            "texts to labels or scores."
        )
    if must_be_called(pipeline):
        raise InputError(
            "Only the network of a pipeline with no code or tokenizer arguments of its own can be "
            f"trained or be a proxy.\n{_BARE_MODEL}"
        )
    if kind == _TAGS:
        return _tagger(pipeline)
    network, tokenizer = pipeline.model, copy.deepcopy(pipeline.tokenizer)
    given = pipeline._preprocess_params
    truncation, length = given.get("truncation"), given.get("max_length")
    if truncation in _CUTS or (truncation is None and length and not given.get("padding")):
        tokenizer.model_max_length = length or tokenizer.model_max_length
    else:  # then it reads all that the network can, whatever limit its tokenizer names
        tokenizer.model_max_length = loading.positions_of(network.config) or loading.NO_LIMIT
    problem = _problem_type(pipeline, threshold)
    opened = copy_checkpoint(network, tokenizer, threshold, problem)
    caveats = []
    if problem == "multi_label_classification" and network.config.num_labels > 1:
        if network.config.problem_type != problem:
            caveats.append(
                "The pipeline applies a sigmoid and shows several labels, so it is read as "
                "multi-label. To audit its best label alone, build it with top_k=1."
            )
        if (shown := _top_k(pipeline)) and shown < network.config.num_labels:
            caveats.append(
                f"The pipeline shows only its best {shown} of the labels, and the audit counts "
                "each one above the threshold, as top_k=None would show them."
            )
    return _with_caveats(opened, caveats)


def _strategy(pipeline: Any) -> str:
    return getattr(pipeline._postprocess_params.get("aggregation_strategy"), "value", "none")


def _tagger(pipeline: Any) -> Checkpoint:
    caveat = (
        "With aggregation_strategy='simple' a pipeline also loses an entity when a later piece of "
        "a word gets another tag. The audit reads first pieces only, as 'first' does, so the "
        "pipeline may break more easily than the figures show."
    )
    opened = copy_checkpoint(pipeline.model, pipeline.tokenizer)
    return _with_caveats(opened, [caveat] * (_strategy(pipeline) == "simple"))


def _problem_type(pipeline: Any, threshold: float | None) -> str | None:
    """The config's, unless `function_to_apply` makes the outputs mean something else."""
    config = pipeline.model.config
    function = getattr(pipeline._postprocess_params.get("function_to_apply"), "value", None)
    one_by_one = config.num_labels == 1 or config.problem_type == "multi_label_classification"
    if function == "softmax":
        if config.num_labels == 1:
            raise InputError("A softmax of one output is always 1. Drop function_to_apply.")
        return "single_label_classification"
    if function == "sigmoid" and (one_by_one or threshold is not None or _top_k(pipeline) != 1):
        return "multi_label_classification"
    if function == "none" and one_by_one and threshold is not None:
        return "regression"  # the threshold is in the units that the pipeline shows
    return config.problem_type


def _top_k(pipeline: Any) -> int | None:
    return pipeline._postprocess_params.get("top_k", 1)


def _own_ways(pipeline: Any) -> Iterator[str]:
    """What it does that a copy of its network and tokenizer would not."""
    yield from (f"its own {name}" for name in _own_methods(pipeline))
    given, config = pipeline._preprocess_params, pipeline.model.config
    if is_tagger(pipeline):  # a copy reads a word's tag from its first piece, in one window
        strategy, after = _strategy(pipeline), pipeline._postprocess_params
        ignored = [name for name in after.get("ignore_labels", ()) if name != OUTSIDE]
        yield from [f"aggregation_strategy={strategy!r}"] * (strategy in ("max", "average"))
        yield from ["a stride"] * ("tokenizer_params" in given)
        yield from [f"ignore_labels for {listing(ignored)}"] * bool(ignored)
        return
    for key, value in given.items():
        if key != "max_length" and value not in _HARMLESS.get(key, ()):
            yield f"{key}={value!r}"
    side = "left" if family_of(config).pads_left else "right"
    if given.get("padding") == "max_length" and pipeline.tokenizer.padding_side != side:
        yield f"padding on the {pipeline.tokenizer.padding_side}"


def _own_methods(pipeline: Any) -> list[str]:
    """Those of the library's class that a subclass, or the object itself, replaces."""
    stock = _stock_class(pipeline)
    layers = [pipeline, *(kind for kind in type(pipeline).__mro__ if kind not in stock.__mro__)]
    replaced = {name for layer in layers for name in vars(layer)}
    return sorted(
        name
        for name in replaced
        if callable(getattr(stock, name, None)) and (name == "__call__" or name[:2] != "__")
    )


def _stock_class(pipeline: Any) -> type:
    return next(k for k in type(pipeline).__mro__ if k.__module__.startswith("transformers.pipe"))


def _with_caveats(opened: Checkpoint, caveats: list[str]) -> Checkpoint:
    return opened._replace(card=replace(opened.card, caveats=(*opened.card.caveats, *caveats)))
