"""What a model's config alone tells, so that bad input is refused before the weights load."""

from dataclasses import dataclass
from typing import Any

from scipy.special import logit

from subvert.errors import InputError
from subvert.models import loading
from subvert.records import MAX_LABELS, NO_LABEL

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class ModelCard:
    """With a threshold, the first label is ours: it stands for "no output is above it"."""

    name: str
    labels: tuple[str, ...]
    is_tagger: bool
    threshold: float | None = None
    cut: float | None = None  # the threshold, in the units of the network's output
    caveats: tuple[str, ...] = ()  # what was guessed about it

    @classmethod
    def read(cls, name: str, threshold: float | None = None) -> "ModelCard":
        config = loading.load_config(name)
        return cls.of(name, config, config.architectures or [], threshold)

    @classmethod
    def of(cls, name: str, config: Any, heads: list[str], threshold: float | None) -> "ModelCard":
        loading.check_supported(name, config)
        is_tagger = any(head.endswith("ForTokenClassification") for head in heads)
        if heads and not is_tagger and not any("ForSequenceClassification" in h for h in heads):
            raise not_fine_tuned(name)
        if config.num_labels > MAX_LABELS:
            raise InputError(
                f"{name} has {config.num_labels:,} labels, and the limit is {MAX_LABELS:,}."
            )
        labels = tuple(str(config.id2label[index]) for index in range(config.num_labels))
        kind = config.problem_type
        if is_tagger or not (
            len(labels) == 1 or kind in ("regression", "multi_label_classification")
        ):
            return cls(name, labels, is_tagger)
        if kind == "regression":  # its pipeline applies no sigmoid either
            if threshold is None:
                raise InputError(
                    f"{name} is a regression model. Say where its raw output turns from one "
                    "answer to the other, with --threshold."
                )
            return cls(name, thresholded_labels(labels), False, threshold, threshold)
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        if not 0 < threshold < 1:
            raise InputError(f"The threshold of {name} is a probability: above 0, and below 1.")
        return cls(name, thresholded_labels(labels), False, threshold, float(logit(threshold)))


def thresholded_labels(outputs: tuple[str, ...]) -> tuple[str, ...]:
    """One output makes a choice of two labels. Several make a set of labels."""
    if len(outputs) > 1:
        return (NO_LABEL, *outputs)
    return ("LABEL_0", "LABEL_1") if outputs == ("LABEL_0",) else (f"not {outputs[0]}", outputs[0])


def not_fine_tuned(name: str) -> InputError:
    return InputError(
        f"{name} has no trained classification or tagging head. "
        f"Fine-tune it first: subvert train {name} DATA --out DIR"
    )
