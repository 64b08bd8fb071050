"""Rank the classes from the weakest to the strongest."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from subvert.records import Status
from subvert.reporting import rates
from subvert.reporting.rates import Rate

_FEW_SURVIVORS = 0.1  # as a share of the targets. Below it, most classes have no survivor


@dataclass(frozen=True)
class ClassAccuracy:
    label: str
    accuracy: Rate
    errors_go_to: str | None  # the commonest wrong answer
    of_its_errors: Rate  # that answer's share of the wrong answers


@dataclass(frozen=True)
class RankedClasses:
    within_edits: int | None  # if set, a success with more edits does not count against a class
    ranking: Sequence[ClassAccuracy]

    @property
    def condition(self) -> str:
        """Say in words what the accuracies were measured under."""
        if self.within_edits is None:
            return "under attack"
        return "under one edit" if self.within_edits == 1 else f"under {self.within_edits} edits"


def ranked_classes(outcomes: pd.DataFrame) -> RankedClasses:
    """Rank the classes by their accuracy under attack.

    If the attack broke nearly every target, that accuracy is near zero for all classes. Then only
    the successes within some number of edits count, chosen so that about half of the targets hold.
    """
    rows = outcomes.dropna(subset="label")
    withstood, edits = rows["status"] == Status.FAILED.value, None
    distances = rows["edit_distance"].dropna()
    if withstood.mean() < _FEW_SURVIVORS and distances.nunique() > 1:
        half = len(rates.first_right(rows)) / 2
        limits = sorted(distances.unique())[:-1]
        edits = int(min(limits, key=lambda limit: abs((distances <= limit).sum() - half)))
        withstood |= rows["edit_distance"] > edits
    was_wrong = rows["status"] == Status.ALREADY_WRONG.value
    wrong_answers = rows["adversarial_prediction"].where(~was_wrong, rows["prediction"])
    classes = []
    for label, of_class in rows.groupby("label"):
        counts = wrong_answers[of_class.index].dropna().value_counts()
        commonest = min(counts.index[counts == counts.max()], default=None)
        accuracy = Rate(int(withstood[of_class.index].sum()), len(of_class))
        share = Rate(int(counts.get(commonest, 0)), int(counts.sum()))
        classes.append(ClassAccuracy(str(label), accuracy, commonest, share))
    # Sort by the top of the interval, so that a class of two rows does not lead by chance.
    classes.sort(key=lambda each: (each.accuracy.high, each.label))
    return RankedClasses(edits, classes)
