"""What a model's config alone tells, so that bad input is refused before the weights load."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from scipy.special import logit

from subvert.errors import InputError, listing
from subvert.models import loading
from subvert.records import MAX_LABELS, NO_LABEL
from subvert.tasks.catalogue import ONE_LABEL, head_named, with_threshold
from subvert.tasks.classification import Head

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class ModelCard:
    """With a threshold, the first label is ours: it stands for "no output is above it"."""

    name: str
    labels: tuple[str, ...]
    head: Head
    threshold: float | None = None
    cut: float | None = None  # the threshold, in the units of the network's output
    caveats: tuple[str, ...] = ()  # what was guessed about it

    @classmethod
    def read(cls, name: str, threshold: float | None = None) -> "ModelCard":
        config = loading.load_config(name)
        return cls.of(name, config, config.architectures or [], threshold)

    @classmethod
    def of(cls, name: str, config: Any, heads: list[str], threshold: float | None) -> "ModelCard":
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
            return cls(name, labels, head, caveats=caveats)
        if len(labels) > 1 and (joined := [label for label in labels if "|" in label]):
            raise InputError(
                f"The id2label of {name} has {listing(joined)}, and | stands between a text's "
                "labels. Rename them."
            )
        head, labels = with_threshold(labels)
        if kind == "regression":  # its pipeline applies no sigmoid either
            if threshold is None:
                raise needs_a_threshold(name)
            return cls(name, labels, head, threshold, threshold, caveats)
        if kind is None:
            caveats += (
                f"{name} has one output and no problem_type, so its sigmoid is read as a "
                "probability, as a pipeline does. If it was trained on raw scores, set "
                'problem_type to "regression" in its config and give --threshold.',
            )
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        if not 0 < threshold < 1:
            raise InputError(f"The threshold of {name} is a probability: above 0, and below 1.")
        return cls(name, labels, head, threshold, float(logit(threshold)), caveats)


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
            f"The id2label of {name} gives {listing(twice)} to several outputs. Name each apart."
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


def needs_a_threshold(name: str) -> InputError:
    return InputError(
        f"{name} is a regression model. Say where its raw output turns from one answer to the "
        "other, with --threshold."
    )


def not_fine_tuned(name: str) -> InputError:
    return InputError(
        f"{name} has no trained classification or tagging head. "
        f"Fine-tune it first: subvert train {name} DATA --out DIR"
    )
