"""Notice when a model's answers fit the data's labels far better in another order."""

import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.stats import binomtest

from subvert.errors import listing
from subvert.tasks.labels import by_order_caveats

_FAR_BETTER = 0.25  # a share of the rows
_LEVEL = 0.05

Answers = Sequence[tuple[str, str]]  # a row's label in the data, and the model's prediction


@dataclass(frozen=True)
class Fit:
    mapping: Mapping[str, str]
    right: int
    rows: int

    def __str__(self) -> str:
        pairs = (shlex.quote(f"{own}={label}") for own, label in sorted(self.mapping.items()))
        flags = " ".join(f"--map-label {pair}" for pair in pairs)
        return f"{self.right}/{self.rows} are right with {flags}"


def best_fit(answers: Answers, labels: Sequence[str]) -> Fit:
    """The one-to-one mapping onto `labels` under which most answers are right."""
    own = {name: index for index, name in enumerate(dict(answers))}
    theirs = {label: index for index, label in enumerate(labels)}
    counts = Counter((own[name], theirs[said]) for name, said in answers if said in theirs)
    table = coo_array(
        (list(counts.values()), ([a for a, _ in counts], [b for _, b in counts])),
        shape=(len(own), len(theirs)),
    ).toarray()
    rows, columns = linear_sum_assignment(table, maximize=True)
    names = list(own)
    mapping = {names[row]: labels[column] for row, column in zip(rows, columns, strict=True)}
    return Fit(mapping, int(table[rows, columns].sum()), len(answers))


def far_better_fit(
    answers: Answers, labels: Sequence[str], current: Mapping[str, str]
) -> Fit | None:
    if not answers:
        return None
    fit = best_fit(answers, labels)
    changes = Counter(
        (fit.mapping.get(name) == said) - (current[name] == said) for name, said in answers
    )
    # Any moved label can be fitted to one row by chance, which matters with few rows a label.
    moved = sum(label != current[name] for name, label in fit.mapping.items())
    gained, lost = changes[1] - max(0, moved - 2), changes[-1]
    if gained - lost < _FAR_BETTER * len(answers):
        return None
    return fit if binomtest(gained, gained + lost, alternative="greater").pvalue < _LEVEL else None


def confirms(answers: Answers, labels: Sequence[str], current: Mapping[str, str]) -> bool:
    """Whether no mapping does better, and this one beats chance by more than luck would."""
    right = sum(current[name] == said for name, said in answers)
    if not right or best_fit(answers, labels).right > right:
        return False
    return bool(binomtest(right, len(answers), 1 / len(labels), "greater").pvalue < _LEVEL)


def order_caveats(
    answers: Answers, labels: tuple[str, ...], mapping: Mapping[str, str], given: Iterable[str] = ()
) -> list[str]:
    """For labels that were matched by number or order, unless the answers bear that out."""
    caveats = by_order_caveats(mapping, given)
    return [] if caveats and confirms(answers, labels, mapping) else caveats


def pairs_of(mapping: Mapping[str, str]) -> str:
    return listing(f"{own}={label}" for own, label in mapping.items())
