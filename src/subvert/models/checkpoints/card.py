"""Describe a model from its config alone, so that bad input is refused before weights load."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from subvert.errors import InputError, listing
from subvert.models.checkpoints import loading
from subvert.models.decision import (
    DecisionFunction,
    Scale,
    decide_among_classes,
    decide_each_output,
    refuse_for_tagger,
)
from subvert.records import MAX_LABELS, NO_LABEL
from subvert.tasks.catalogue import ONE_LABEL, head_named
from subvert.tasks.classification import Head
from subvert.tasks.flagging import NO_RULE, DecisionRule


@dataclass(frozen=True)
class ModelCard:
    """Holds the audit's labels for a model. With a `decision` they may differ from its outputs."""

    name: str
    labels: tuple[str, ...]
    head: Head
    decision: DecisionFunction | None = None  # None: the highest output wins
    caveats: tuple[str, ...] = ()  # a sentence for each thing that had to be guessed

    @classmethod
    def read(cls, name: str, rule: DecisionRule = NO_RULE) -> "ModelCard":
        config = loading.load_config(name)
        return cls.of(name, config, config.architectures or [], rule)

    @classmethod
    def of(cls, name: str, config: Any, heads: list[str], rule: DecisionRule) -> "ModelCard":
        head = head_named(heads) if heads else ONE_LABEL
        if head is None:
            raise not_fine_tuned(name)
        if config.num_labels > MAX_LABELS:
            raise InputError(
                f"{name} has {config.num_labels:,} labels, and the limit is {MAX_LABELS:,}."
            )
        labels, kind = _labels_of(name, config), config.problem_type
        caveats = _label_caveats(name, labels, config.label2id or {})
        if head.per_token or not (
            len(labels) == 1 or kind in ("regression", "multi_label_classification")
        ):
            return cls.of_classes(name, labels, head, rule, caveats)
        if len(labels) > 1 and (joined := [label for label in labels if "|" in label]):
            raise InputError(
                f"The id2label of {name} has {listing(joined)}, and | stands between a text's "
                "labels. Rename them."
            )
        if kind is None:
            caveats += (
                f"{name} has one output and no problem_type, so its sigmoid is read as a "
                "probability, as a pipeline does. If it was trained on raw scores, set "
                'problem_type to "regression" in its config and give --threshold.',
            )
        scale = Scale.RAW if kind == "regression" else Scale.SIGMOID  # as its pipeline reads it
        decision = decide_each_output(name, labels, scale, rule)
        return cls(name, decision.labels, decision.head, decision, caveats)

    @classmethod
    def of_classes(
        cls,
        name: str,
        labels: tuple[str, ...],
        head: Head,
        rule: DecisionRule,
        caveats: tuple[str, ...] = (),
    ) -> "ModelCard":
        """Describe a network whose outputs go through a softmax."""
        if head.per_token:
            refuse_for_tagger(name, rule)
        if decision := decide_among_classes(name, labels, Scale.SOFTMAX, rule):
            labels, head = decision.labels, decision.head
        return cls(name, labels, head, decision, caveats)


def _labels_of(name: str, config: Any) -> tuple[str, ...]:
    names = config.id2label
    if not names or set(names) != set(range(len(names))):
        raise InputError(
            f"The id2label of {name} has the keys {listing(names)}. Number the outputs from 0, "
            "with no gap."
        )
    labels = tuple(str(names[index]) for index in range(len(names)))
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(
            f"The id2label of {name} gives {listing(twice)} to several outputs. Rename them."
        )
    if odd := [label for label in labels if label.strip() in ("", NO_LABEL)]:
        raise InputError(
            f"The id2label of {name} has {listing(odd)}, which stands for no label. Rename it."
        )
    return labels


def _label_caveats(name: str, labels: tuple[str, ...], indices: Any) -> tuple[str, ...]:
    if all(str(indices.get(label, index)) == str(index) for index, label in enumerate(labels)):
        return ()
    return (
        f"The id2label and label2id of {name} number its labels differently. subvert follows "
        "id2label, as a pipeline does.",
    )


def not_fine_tuned(name: str) -> InputError:
    return InputError(
        f"{name} has no trained classification or tagging head. "
        f"Fine-tune it first: subvert train {name} DATA --out DIR"
    )
