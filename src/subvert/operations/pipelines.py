"""Read what a transformers pipeline does, to copy its network or else to call it.

Its arguments are read from the dicts in which it keeps those that it was built with.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from subvert.errors import InputError, listing
from subvert.models.checkpoints import loading
from subvert.models.checkpoints.checkpoint import Checkpoint, copy_checkpoint
from subvert.models.decision import needs_a_threshold
from subvert.models.victims.probing import ignores_padding, replaced_methods
from subvert.tasks.flagging import DecisionRule
from subvert.tasks.tagging.tags import OUTSIDE, entity_types

ZERO_SHOT_REASON = "it is a zero-shot pipeline"

_TEXTS = "TextClassificationPipeline"
_TAGS = "TokenClassificationPipeline"
_ZERO_SHOT = "ZeroShotClassificationPipeline"
_BASE_CLASSES = ("Pipeline", "ChunkPipeline")
_USUAL_TRUNCATION = (True, "longest_first")
# Any other value of these, and any other argument, changes what the network is given.
_HARMLESS_ARGUMENTS = {
    "truncation": (*_USUAL_TRUNCATION, None, False, "do_not_truncate"),
    "padding": (True, False, "longest", "do_not_pad", "max_length"),
    "add_special_tokens": (True,),
    "return_attention_mask": (True, None),
    "verbose": (True, False),
}
_SEQUENCES_AT_ONCE = 16
_WHOLE_TEXTS = 10**6  # more tokens than the longest text that subvert reads can have
_METHODS_THAT_SHAPE_ANSWERS = {"__call__", "postprocess", "_sanitize_parameters", "run_single"}


class Called(NamedTuple):
    """A pipeline as a function from texts to labels, scores or spans."""

    call: Callable[[list[Any]], Any]
    labels: tuple[str, ...]
    independent: bool  # whether each score holds by itself, and is not that of a class


def is_pipeline(model: object) -> bool:
    """Go by the names of its classes, since importing the library's pipelines is slow."""
    return any(
        (kind.__name__, kind.__module__) == ("Pipeline", "transformers.pipelines.base")
        for kind in type(model).__mro__
    )


def is_tagger(pipeline: Any) -> bool:
    return _library_class(pipeline).__name__ == _TAGS


def is_zero_shot(pipeline: Any) -> bool:
    return _library_class(pipeline).__name__ == _ZERO_SHOT


def reason_to_call(pipeline: Any) -> str | None:
    """Say why a copy of its network cannot stand in for the pipeline, or return None if it can."""
    kind = _library_class(pipeline).__name__
    if kind == _ZERO_SHOT:
        return ZERO_SHOT_REASON
    if kind in _BASE_CLASSES:
        return "it has its own code"
    if kind not in (_TEXTS, _TAGS):
        raise InputError(
            f"A {kind} neither classifies nor tags texts. Wrap it in a function from a list of "
            "texts to labels or scores."
        )
    differences = [f"its own {name}" for name in _own_methods(pipeline)]
    differences += _tagging_arguments(pipeline) if kind == _TAGS else _tokenizer_arguments(pipeline)
    return f"it has {' and '.join(differences)}" if differences else None


def as_function(pipeline: Any, threshold: float | None) -> Called:
    kind = _library_class(pipeline).__name__
    labels: tuple[str, ...] = ()
    independent = False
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
    elif kind == _TEXTS and _METHODS_THAT_SHAPE_ANSWERS.isdisjoint(_own_methods(pipeline)):
        labels = tuple(name for _, name in sorted(pipeline.model.config.id2label.items()))
        problem = _problem_type(pipeline, threshold)
        if problem == "regression" and threshold is None:
            raise needs_a_threshold(pipeline.model.name_or_path)
        independent = problem in ("multi_label_classification", "regression")

    keeps_outside = OUTSIDE not in pipeline._postprocess_params.get("ignore_labels", [OUTSIDE])
    ask = partial(_in_batches, pipeline) if _may_batch(pipeline) else pipeline

    def call(texts: list[Any]) -> list[Any]:
        inputs = [t if isinstance(t, str) else {"text": t[0], "text_pair": t[1]} for t in texts]
        if keeps_outside:  # its untagged words come back too, and are not entities
            return [[e for e in row if _label_of(e) != OUTSIDE] for row in ask(inputs)]
        if kind == _TAGS or not labels:
            return ask(inputs)
        if kind == _ZERO_SHOT:
            by_label = [dict(zip(a["labels"], a["scores"], strict=True)) for a in ask(inputs)]
        else:
            answers = ask(inputs, top_k=None)
            by_label = [{each["label"]: each["score"] for each in answer} for answer in answers]
        return [[scores[label] for label in labels] for scores in by_label]

    call.__name__ = pipeline.model.name_or_path or type(pipeline).__name__
    return Called(call, labels, independent)


def as_checkpoint(pipeline: Any, rule: DecisionRule) -> Checkpoint:
    """Copy a text-classification pipeline's network, with its truncation and output function."""
    network, tokenizer = pipeline.model, copy.deepcopy(pipeline.tokenizer)
    given = pipeline._preprocess_params
    truncation, length = given.get("truncation"), given.get("max_length")
    is_implied = truncation is None and length and not given.get("padding")
    if truncation in _USUAL_TRUNCATION or is_implied:
        tokenizer.model_max_length = length or tokenizer.model_max_length
    else:  # then it reads all that the network can, whatever limit its tokenizer names
        tokenizer.model_max_length = loading.NO_LIMIT
    if tokenizer.model_max_length >= loading.NO_LIMIT:
        tokenizer.model_max_length = loading.positions_of(network.config) or _WHOLE_TEXTS
    problem = _problem_type(pipeline, rule.threshold)
    opened = copy_checkpoint(network, tokenizer, rule, problem)
    caveats = list(opened.card.caveats)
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
    return opened._replace(card=replace(opened.card, caveats=tuple(caveats)))


def _may_batch(pipeline: Any) -> bool:
    """A pipeline runs one text at a time by default. Tell whether batches would answer alike."""
    return (
        _library_class(pipeline).__name__ in (_TEXTS, _TAGS, _ZERO_SHOT)
        and pipeline._batch_size is None
        and not _own_methods(pipeline)
        and pipeline._preprocess_params.get("return_attention_mask") is not False
        and ignores_padding(pipeline.model, pipeline.tokenizer)
    )


def _in_batches(pipeline: Any, inputs: list[Any], **options: Any) -> list[Any]:
    """Call the pipeline on the inputs in order of length, so that batches hold little padding."""
    order = sorted(range(len(inputs)), key=lambda index: len(str(inputs[index])))
    answers = pipeline([inputs[i] for i in order], batch_size=_SEQUENCES_AT_ONCE, **options)
    by_index = dict(zip(order, answers, strict=True))
    return [by_index[index] for index in range(len(inputs))]


def _problem_type(pipeline: Any, threshold: float | None) -> str | None:
    """Return the config's, unless `function_to_apply` makes the outputs mean something else."""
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


def _label_of(entity: dict[str, Any]) -> str | None:
    return entity.get("entity_group", entity.get("entity"))


def _top_k(pipeline: Any) -> int | None:
    return pipeline._postprocess_params.get("top_k", 1)


def _tagging_arguments(pipeline: Any) -> Iterator[str]:
    """Name the arguments that make a tagger read several windows, or drop some of its types."""
    if "tokenizer_params" in pipeline._preprocess_params:
        yield "a stride"
    ignored = pipeline._postprocess_params.get("ignore_labels", ())
    if dropped := [name for name in ignored if name != OUTSIDE]:
        yield f"ignore_labels for {listing(dropped)}"


def _tokenizer_arguments(pipeline: Any) -> Iterator[str]:
    """Name the arguments that change what a classifier's network is given."""
    given = pipeline._preprocess_params
    for key, value in given.items():
        if key != "max_length" and value not in _HARMLESS_ARGUMENTS.get(key, ()):
            yield f"{key}={value!r}"
    always_pads = given.get("padding") == "max_length"
    if always_pads and not ignores_padding(pipeline.model, pipeline.tokenizer):
        yield "padding that changes its answers"


def _own_methods(pipeline: Any) -> list[str]:
    """Name the library's methods that the user replaced. No trial could show all that they do."""
    return replaced_methods(pipeline, _library_class(pipeline))


def _library_class(pipeline: Any) -> type:
    return next(k for k in type(pipeline).__mro__ if k.__module__.startswith("transformers.pipe"))
