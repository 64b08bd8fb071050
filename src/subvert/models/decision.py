"""How a model's outputs become its answer, when that is not simply the highest one.

Networks and functions share this. `DecisionFunction.logits` turns their outputs into one logit
for each label of the audit, so that goals, margins and attacks need not know about thresholds.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from subvert.errors import InputError, listing
from subvert.records import NO_LABEL
from subvert.tasks.catalogue import LABEL_SET, ONE_LABEL
from subvert.tasks.classification import Head
from subvert.tasks.flagging import DecisionRule, FlagHead
from subvert.tasks.labels import find_label, means_harmless, with_folded_keys

DEFAULT_THRESHOLD = 0.5
TINY = 1e-30
_MAX_LOG_ODDS = -float(np.log(TINY))  # stands for a probability of exactly 0 or 1
_UNNAMED = ("LABEL_0", "LABEL_1")


class Scale(Enum):
    """What a model's outputs are."""

    SOFTMAX = auto()  # logits of classes
    SIGMOID = auto()  # a logit for each label by itself
    PROBABILITY = auto()
    RAW = auto()  # scores with no known unit, in which the threshold is given too


@dataclass(frozen=True)
class DecisionFunction:
    outputs: tuple[str, ...]  # the model's own labels. A single output has two: no, and yes
    scale: Scale
    independent: bool  # whether each output holds by itself, as opposed to being one class of all
    threshold: float | None  # None: the positive class is flagged when it is the highest
    positive: str | None

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the labels of the audit, in the order of `logits`."""
        if self.independent:
            every = (NO_LABEL, *self.outputs)
            return every if self.positive is None else (f"not {self.positive}", self.positive)
        if len(self.outputs) == 2 or self.positive is None:
            return self.outputs
        return f"not {self.positive}", self.positive

    @property
    def judged(self) -> tuple[str, ...]:
        """Return the labels that are held against the threshold."""
        if self.positive is not None:
            return (self.positive,)
        return self.outputs if self.independent else self.outputs[1:]

    @property
    def head(self) -> Head:
        if self.positive is None:
            return LABEL_SET if self.independent else ONE_LABEL
        (negative,) = set(self.labels) - {self.positive}
        return FlagHead(self.outputs, self.positive, negative, self.independent)

    @property
    def cut(self) -> float:
        """Return the threshold in the units of `log_odds`."""
        if self.threshold is None or self.scale is Scale.RAW:
            return self.threshold or 0.0
        return float(np.clip(logit(self.threshold), -_MAX_LOG_ODDS, _MAX_LOG_ODDS))

    def log_odds(self, values: Tensor) -> Tensor:
        """Read the judged labels' log-odds, or their raw scores: (..., outputs) -> (..., judged)"""
        judged = self._judged_columns(values)
        if self.scale is Scale.SOFTMAX:
            return judged - self._rivals(values).logsumexp(-1, keepdim=True)
        if self.scale is Scale.PROBABILITY:
            judged = judged.clamp(0, 1).logit().clamp(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        return -judged if self._reads_the_complement(values) else judged

    def logits(self, values: Tensor) -> Tensor:
        """Give each label of the audit a logit: (..., outputs) -> (..., labels). Differentiable.

        "Not flagged" has the logit 0, and a judged label has its lead over the threshold.
        """
        if self.threshold is None:
            scores = (values + TINY).log() if self.scale is Scale.PROBABILITY else values
            lead = self._judged_columns(scores) - self._rivals(scores).amax(-1, keepdim=True)
        else:
            lead = self.log_odds(values) - self.cut
        # Rounding must not set the sign, so it comes from the comparison that the owner makes.
        size = lead.detach().abs().clamp(min=TINY)
        lead = torch.where(self._is_flagged(values.detach()), size, -size) + (lead - lead.detach())
        is_first = self.labels[0] == self.positive
        return torch.nn.functional.pad(lead, (0, 1) if is_first else (1, 0))

    def __str__(self) -> str:
        if self.threshold is None:
            return f"a text is flagged when {self.positive} is the model's choice"
        measure = "score" if self.scale is Scale.RAW else "probability"
        bar = f"at least the threshold {self.threshold:.12g}"
        if len(self.judged) > 1:
            return f"a label holds when its {measure} is {bar}"
        return f"a text is flagged when the {measure} of {self.judged[0]} is {bar}"

    def _is_flagged(self, values: Tensor) -> Tensor:
        if self.threshold is None:
            return values.argmax(-1, keepdim=True) == self.outputs.index(self.judged[0])
        if self.scale is Scale.SOFTMAX:
            values = values.softmax(-1)
        elif self.scale is Scale.SIGMOID:
            values = values.sigmoid()
        judged = self._judged_columns(values)
        judged = 1 - judged if self._reads_the_complement(values) else judged
        # A float32 score of 0.7 is 0.69999999, and NumPy and torch hold it to be at least 0.7.
        return (judged >= self.threshold) | (judged == float(np.float32(self.threshold)))

    def _judged_columns(self, values: Tensor) -> Tensor:
        if values.shape[-1] == 1 or self.positive is None:
            return values
        index = self.outputs.index(self.positive)
        return values[..., index : index + 1]

    def _rivals(self, values: Tensor) -> Tensor:
        index = self.outputs.index(self.judged[0])
        return torch.cat([values[..., :index], values[..., index + 1 :]], -1)

    def _reads_the_complement(self, values: Tensor) -> bool:
        """Tell whether the positive label is the "no" of a single output."""
        return values.shape[-1] == 1 and self.positive == self.outputs[0]


def decide_among_classes(
    model: str, classes: tuple[str, ...], scale: Scale, rule: DecisionRule
) -> DecisionFunction | None:
    """Apply the user's rule to a model that picks one class. None means that the highest wins."""
    if rule.threshold is None and rule.positive is None:
        return None
    if rule.positive is None:
        positive = _named_by_the_goal(model, classes, rule)
    else:
        positive = _positive(model, classes, rule)
    return _checked(model, DecisionFunction(classes, scale, False, rule.threshold, positive))


def decide_each_output(
    model: str,
    outputs: tuple[str, ...],
    scale: Scale,
    rule: DecisionRule,
    two_names: tuple[str, ...] = (),
) -> DecisionFunction:
    """Apply the user's rule to one output, or to several that each hold by themselves.

    `two_names` are the user's names for a single output's "no" and "yes".
    """
    if rule.threshold is None and scale is Scale.RAW:
        raise needs_a_threshold(model)
    threshold = DEFAULT_THRESHOLD if rule.threshold is None else rule.threshold
    independent = len(outputs) > 1
    if not independent:
        outputs = two_names or _no_and_yes(outputs[0], rule)
    positive = None if rule.positive is None else _positive(model, outputs, rule)
    if scale is Scale.RAW and not independent and positive == outputs[0]:
        raise InputError(
            f"The one score of {model} is for {outputs[1]!r}, and {positive!r} has none. "
            f"Give --positive {outputs[1]}."
        )
    return _checked(model, DecisionFunction(outputs, scale, independent, threshold, positive))


def refuse_for_tagger(model: str, rule: DecisionRule) -> None:
    if rule.threshold is not None or rule.positive is not None:
        raise InputError(f"{model} is a tagger, so it takes no --threshold and no --positive.")


def needs_a_threshold(model: str) -> InputError:
    return InputError(
        f"{model} gives a raw score, and no probability. Say from which score on it flags a text, "
        "with --threshold."
    )


def _no_and_yes(output: str, rule: DecisionRule) -> tuple[str, ...]:
    if output == _UNNAMED[0]:
        if rule.positive is None or _find_positive(_UNNAMED, rule):
            return _UNNAMED
        output = rule.positive  # the output has no name of its own, so it takes the user's
    return f"not {output}", output


def _find_positive(labels: tuple[str, ...], rule: DecisionRule) -> str | None:
    """Look the positive label up as the model's own, and else as a mapped label of the data."""
    name = rule.positive or ""
    mapped = with_folded_keys(rule.map_label).get(name.casefold(), name)
    return find_label(name, labels) or find_label(mapped, labels)


def _positive(model: str, labels: tuple[str, ...], rule: DecisionRule) -> str:
    if label := _find_positive(labels, rule):
        return label
    raise InputError(
        f"{model} has no label {rule.positive!r}. Choose --positive from {listing(labels)}, or "
        f"add --map-label {rule.positive}=MODEL_LABEL."
    )


def _named_by_the_goal(model: str, classes: tuple[str, ...], rule: DecisionRule) -> str:
    """Take the goal's label as the positive one, unless it is the class that a filter lets pass.

    Someone who attacks `ham` with a threshold of 0.15 most likely has that threshold on `spam`.
    """
    named = {find_label(name, classes) for name in rule.goal_labels}
    flagged = [label for label in named if label and not means_harmless(label)]
    if len(flagged) == 1:
        return flagged[0]
    raise InputError(
        f"The outputs of {model} are classes, so a threshold is on one of them. Name the class "
        f"that is flagged with --positive: one of {listing(classes)}."
    )


def _checked(model: str, decision: DecisionFunction) -> DecisionFunction:
    threshold, scale = decision.threshold, decision.scale
    if threshold is None or scale is Scale.RAW:
        return decision
    if not (0 < threshold < 1 or (threshold == 1 and scale is Scale.PROBABILITY)):
        raise InputError(f"The threshold of {model} is a probability: above 0, and below 1.")
    return decision
