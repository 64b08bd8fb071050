"""The forms in which a function may give a label or scores."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Answer: TypeAlias = str | dict[str, float]  # a label, or a score for each output


def read_answer(answer: Any, names: Sequence[str], threshold: float | None) -> Answer:
    answer = answer.tolist() if hasattr(answer, "tolist") else answer
    if isinstance(answer, list) and len(answer) == 1 and isinstance(answer[0], Mapping):
        answer = answer[0] if threshold is None else answer  # a pipeline's, with top_k=1
    if isinstance(answer, Mapping) and {"labels", "scores"} <= answer.keys():  # a zero-shot one's
        answer = dict(sorted(zip(answer["labels"], answer["scores"], strict=True)))
    if isinstance(answer, Mapping) and "label" in answer:  # a pipeline's best label
        answer = answer["label"]
    if isinstance(answer, int):
        return names[answer] if names and answer >= 0 else str(int(answer))
    if isinstance(answer, str):
        return answer
    if isinstance(answer, float):
        answer = [answer]
    if not isinstance(answer, Mapping):
        if isinstance(answer[0], Mapping):  # a pipeline's scores, best first
            answer = dict(sorted((item["label"], item["score"]) for item in answer))
        else:
            own = names[-1:] if len(answer) == 1 else names
            keys = own or [f"LABEL_{index}" for index in range(len(answer))]
            if len(keys) != len(answer):
                raise ValueError(f"{len(answer)} scores came back for {len(keys)} labels")
            answer = dict(zip(keys, answer, strict=True))
    scores = {str(name): float(value) for name, value in answer.items()}
    if not all(map(math.isfinite, scores.values())):
        raise ArithmeticError("the model gave NaN or infinity")
    return scores
