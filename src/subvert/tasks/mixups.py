"""Notice when a model's answers fit the data's labels far better in another order."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from subvert.errors import listing
from subvert.tasks.labels import by_order_caveats

_FAR_BETTER = 0.25  # the least gain that shows a mix-up, as a share of the rows
_ABOVE_CHANCE = 0.15  # the least lead in mean recall over answers that ignore the text
_SIGNIFICANCE = 0.05

Answers = Sequence[tuple[str, str]]  # a row's label in the data, and the model's prediction


@dataclass(frozen=True)
class MappingFit:
    """A mapping of the data's labels to the model's, and how many answers it makes right."""

    mapping: Mapping[str, str]
    right: int
    rows: int
    is_informative: bool  # whether the answers tell the labels apart, and so can show a mapping

    def __str__(self) -> str:
        if not self.is_informative:
            return "the model's answers do not tell the labels apart, so they show no mapping"
        pairs = (shlex.quote(f"{name}={label}") for name, label in sorted(self.mapping.items()))
        flags = " ".join(f"--map-label {pair}" for pair in pairs)
        return f"{self.right}/{self.rows} are right with {flags}"


def best_fit(answers: Answers, labels: Sequence[str]) -> MappingFit:
    """Find the one-to-one mapping onto `labels` that gives the best mean recall.

    By plain accuracy, a model's favourite answer would be mapped to the commonest label.
    """
    row_of = {name: index for index, name in enumerate(dict(answers))}
    column_of = {label: index for index, label in enumerate(labels)}
    table = np.zeros((len(row_of), len(column_of)), int)  # the confusion matrix
    for name, answer in answers:
        if answer in column_of:
            table[row_of[name], column_of[answer]] += 1
    recalls = table / table.sum(axis=1, keepdims=True).clip(min=1)
    rows, columns = linear_sum_assignment(recalls, maximize=True)
    names = list(row_of)
    mapping = {names[row]: labels[column] for row, column in zip(rows, columns, strict=True)}
    # Answers that ignore the text have a mean recall of one over the number of labels.
    is_informative = len(names) > 1 and (
        fmean(_recalls(answers, mapping).values()) >= 1 / len(names) + _ABOVE_CHANCE
    )
    return MappingFit(mapping, int(table[rows, columns].sum()), len(answers), is_informative)


def far_better_fit(
    answers: Answers, labels: Sequence[str], current: Mapping[str, str]
) -> MappingFit | None:
    """Find a mapping that beats the current one by far, both over all rows and label by label."""
    if not answers:
        return None
    fit = best_fit(answers, labels)
    if not fit.is_informative:
        return None
    changes = Counter(
        (fit.mapping.get(name) == answer) - (current[name] == answer) for name, answer in answers
    )
    # Any moved label can be fitted to one row by chance, which matters with few rows a label.
    moved = {name: label for name, label in fit.mapping.items() if label != current[name]}
    gained, lost = changes[1] - max(0, len(moved) - 2), changes[-1]
    if gained - lost < _FAR_BETTER * len(answers):
        return None
    # In a true mix-up each moved label gains. If one does not, the model just favours an answer.
    old, new = _recalls(answers, current), _recalls(answers, fit.mapping)
    if any(new[name] < old[name] for name in moved):
        return None
    sign_test = binomtest(gained, gained + lost, alternative="greater")
    return fit if sign_test.pvalue < _SIGNIFICANCE else None


def _recalls(answers: Answers, mapping: Mapping[str, str]) -> dict[str, float]:
    totals = Counter(name for name, _ in answers)
    right = Counter(name for name, answer in answers if mapping.get(name) == answer)
    return {name: right[name] / total for name, total in totals.items()}


def confirms(answers: Answers, labels: Sequence[str], current: Mapping[str, str]) -> bool:
    """Say whether no mapping does better, and this one beats chance by more than luck would."""
    right = sum(current[name] == answer for name, answer in answers)
    if not right or best_fit(answers, labels).right > right:
        return False
    return bool(binomtest(right, len(answers), 1 / len(labels), "greater").pvalue < _SIGNIFICANCE)


def order_caveats(
    answers: Answers, labels: tuple[str, ...], mapping: Mapping[str, str], given: Iterable[str] = ()
) -> list[str]:
    """Warn of labels that were matched by number or order, unless the answers bear that out."""
    caveats = by_order_caveats(mapping, given)
    return [] if caveats and confirms(answers, labels, mapping) else caveats


def pairs_of(mapping: Mapping[str, str]) -> str:
    return listing(f"{data_label}={label}" for data_label, label in mapping.items())
