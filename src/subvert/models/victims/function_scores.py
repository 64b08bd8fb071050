"""Work out what a function's numbers are, from its answers to the clean texts."""

from collections.abc import Mapping, Sequence

import numpy as np

from subvert.errors import InputError, listing
from subvert.models.decision import (
    DecisionFunction,
    Scale,
    decide_among_classes,
    decide_each_output,
)
from subvert.tasks.flagging import DecisionRule

Scores = Sequence[Mapping[str, float]]  # for each text, by output
_ROUNDING = 0.005  # how far a probability that is rounded to two decimals can be off


def output_names(scored: Scores) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for answer in scored for name in answer))


def are_class_ids(scored: Scores, names: Sequence[str], in_data: Sequence[str]) -> bool:
    """Tell whether single floats are class ids, as scikit-learn gives after training on floats.

    0.0 and 1.0 alone are read as scores, unless the user's or the data's labels show more classes.
    """
    if not scored or any(len(answer) != 1 for answer in scored):
        return False
    values = {value for answer in scored for value in answer.values()}
    if not all(value.is_integer() for value in values):
        return False
    numbers = {int(label) for label in in_data if label.isdecimal() and not names}
    return len(names) > 2 or not values | numbers <= {0, 1}


def decision_for_scores(
    model: str, scored: Scores, names: tuple[str, ...], rule: DecisionRule
) -> tuple[DecisionFunction | None, tuple[str, ...]]:
    """Apply the user's rule to a function's scores. Also return a caveat for what was assumed."""
    outputs = output_names(scored)
    if any(len(answer) != len(outputs) for answer in scored):
        raise InputError(
            f"{model} gives scores for only some of {listing(outputs)} at a time. Return them all "
            "for each text, as a pipeline does with top_k=None."
        )
    values = np.array([[answer[name] for name in outputs] for answer in scored])  # (texts, outputs)
    threshold, in_range = rule.threshold, values.min() >= 0 and values.max() <= 1
    may_be_probability = threshold is None or 0 < threshold <= 1
    scale = Scale.PROBABILITY if in_range and may_be_probability else Scale.RAW
    if len(outputs) == 1 or rule.independent:
        two_names = names if len(outputs) == 1 and len(names) == 2 else ()
        return decide_each_output(model, outputs, scale, rule, two_names), ()
    if in_range and _sum_to(values, 1):
        return decide_among_classes(model, outputs, Scale.PROBABILITY, rule), ()
    if threshold is None and not (in_range and rule.positive):
        return decide_among_classes(model, outputs, Scale.RAW, rule), ()
    if values.max() <= 0 and _sum_to(np.exp(values), 1) and may_be_probability:
        return decide_among_classes(model, outputs, Scale.SOFTMAX, rule), ()
    if values.min() >= 0 and _sum_to(values, 100):
        if threshold is not None and threshold < 1 and not rule.is_open:
            raise InputError(f"{model} gives percentages, so give --threshold in percent too.")
        return decide_among_classes(model, outputs, Scale.RAW, rule), ()
    if in_range or not may_be_probability or threshold == 1:
        return decide_each_output(model, outputs, scale, rule), ()
    caveat = (
        f"The scores of {model} are not probabilities, so they are read as logits of classes, "
        "and the threshold is on their softmax. If that is wrong, return probabilities."
    )
    return decide_among_classes(model, outputs, Scale.SOFTMAX, rule), (caveat,)


def _sum_to(values: np.ndarray, total: float) -> bool:
    slack = _ROUNDING * min(values.shape[1], 10) + 1e-6
    return bool(np.abs(values.sum(1) / total - 1).max() <= slack)
