"""The forms in which a function may give a label or scores."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from subvert.data.cells import without_decimal_zeros
from subvert.errors import InputError

Answer: TypeAlias = str | dict[str, float]  # a label, or a score for each output


def read_answer(answer: Any, names: Sequence[str], threshold: float | None) -> Answer:
    """Read one answer. `names` are those of numbered labels, or of a list's scores."""
    answer = _built_in(answer)
    if isinstance(answer, list) and len(answer) == 1 and isinstance(answer[0], Mapping):
        answer = answer[0] if threshold is None else answer  # a pipeline's, with top_k=1
    if isinstance(answer, Mapping) and {"labels", "scores"} <= answer.keys():  # a zero-shot one's
        answer = dict(sorted(zip(answer["labels"], answer["scores"], strict=True)))
    if isinstance(answer, Mapping) and "label" in answer:  # a pipeline's best label
        answer = _built_in(answer["label"])
        if isinstance(answer, float) and answer.is_integer():
            answer = int(answer)
    if isinstance(answer, int):
        return names[answer] if names and answer >= 0 else str(int(answer))
    if isinstance(answer, str):
        return without_decimal_zeros(answer)
    if isinstance(answer, float):
        answer = [answer]
    if not isinstance(answer, Mapping):
        if isinstance(answer[0], Mapping):  # a pipeline's scores, best first
            answer = dict(sorted((item["label"], item["score"]) for item in answer))
        else:
            score_names = names[-1:] if len(answer) == 1 else names
            keys = score_names or [f"LABEL_{index}" for index in range(len(answer))]
            if len(keys) != len(answer):
                raise ValueError(f"{len(answer)} scores came back for {len(keys)} labels")
            answer = dict(zip(keys, answer, strict=True))
    scores = {without_decimal_zeros(str(name)): float(value) for name, value in answer.items()}
    if not all(map(math.isfinite, scores.values())):
        raise ArithmeticError("the model gave NaN or infinity")
    return scores


def as_class_id(scores: Mapping[str, float], names: Sequence[str]) -> str:
    """Read the one float of a function that gives its class ids as floats."""
    (value,) = scores.values()
    if not value.is_integer():
        raise ValueError(f"the answer {value} is not a class id. For a score, give --threshold")
    if names and not 0 <= value < len(names):
        raise InputError(
            f"The function answered {value:g}, and the {len(names)} labels are numbered from 0."
        )
    return names[int(value)] if names else str(int(value))


def _built_in(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
