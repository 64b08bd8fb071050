"""Before any attack, make sure that a gate can compare its two models fairly."""

from collections.abc import Mapping

import pandas as pd
from scipy.stats import fisher_exact

from subvert.attacks.catalogue import ATTACKS
from subvert.audit.job import AuditJob
from subvert.errors import InputError
from subvert.gating.clean_pairing import by_class, with_names_of
from subvert.gating.pairing import plain_label
from subvert.records import Access
from subvert.tasks.labels import is_anonymous
from subvert.tasks.marks import MarkKind

_LEVEL = 0.05  # the significance level, which is divided among the classes


def check_comparable(new: AuditJob, old: AuditJob) -> None:
    answered = new.clean.predictions and old.clean.predictions  # if not, report that instead
    if answered and new.attacks != old.attacks:
        raise InputError(
            f"By default the candidate would meet {new.attacks[0]}, and the baseline "
            f"{old.attacks[0]}. Name one attack for both, or give a proxy."
        )
    rows = [{(t.row, t.token_start) for t in job.clean.targets} for job in (new, old)]
    if rows[0] != rows[1]:
        raise InputError("The goal picks other rows for each model. Give both the same labels.")
    _check_same_classes(new, old)


def equalise_access(new: AuditJob, old: AuditJob) -> list[str]:
    """Attack both models without gradients if one has none, and return a note if so.

    A weaker search leaves more survivors, so a function would seem more robust than its own
    network. This is needed only where survivors are not verified.
    """
    attacks = [ATTACKS[name] for name in new.attacks]
    adapts = any(attack.can_do_with and attack.needs is Access.GRADIENTS for attack in attacks)
    weaker, stronger = sorted((new, old), key=lambda job: job.victim.access)
    differ = weaker.victim.access < stronger.victim.access is Access.GRADIENTS
    if not (adapts and differ) or new.request["proxy"]:
        return []
    stronger.victim.access = Access.SCORES
    return [f"Both models were attacked without gradients, since {weaker.victim.name} gives none."]


def paired_marks(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Return the baseline's marks, with the candidate's names for the classes."""
    if (renamed := with_names_of(new, old)) is None:
        raise InputError(
            "The two models divide the rows into different classes. Give both the same labels."
        )
    return renamed


def check_mapping(baseline: pd.DataFrame, given: Mapping[str, str]) -> None:
    """Refuse a --map-label under which the baseline's marks show it to be systematically wrong."""
    if given and (_is_worse_than_chance(baseline) or _answers_in_unmapped_names(baseline, given)):
        raise InputError(
            "With this --map-label the baseline is mostly wrong about a class, so a bad candidate "
            "could beat it. Drop the mapping, or correct it."
        )


def _is_worse_than_chance(marks: pd.DataFrame) -> bool:
    """Say whether some class is predicted less often for its own targets than for the others."""
    recall, precision = by_class(marks, MarkKind.RECALL), by_class(marks, MarkKind.PRECISION)
    targets = int((marks["kind"] == MarkKind.TARGET).sum())
    for label in recall.keys() & precision.keys():
        size, right = len(recall[label].rows), int(recall[label].counted.sum())
        others = targets - size
        alarms = min(others, int((~precision[label].counted).sum()))
        test = fisher_exact([[right, size - right], [alarms, others - alarms]], "less")
        if 2 * right < size and test.pvalue * len(recall) < _LEVEL:
            return True
    return False


def _answers_in_unmapped_names(marks: pd.DataFrame, given: Mapping[str, str]) -> bool:
    """Say whether answers with a name that --map-label replaced outnumber the correct ones."""
    gone = set(map(str.casefold, given)) - set(map(str.casefold, by_class(marks, MarkKind.RECALL)))
    targets = marks[marks["kind"] == MarkKind.TARGET]
    return (
        sum(answer.casefold() in gone for answer in targets["value"].dropna())
        > targets["correct"].sum()
    )


def _check_same_classes(new: AuditJob, old: AuditJob) -> None:
    """Refuse two models with swapped names, which data with numbered labels would not show."""
    anonymous = [is_anonymous(job.victim.labels) for job in (new, old)]
    if anonymous[0] != anonymous[1]:  # one gives its classes no names
        return
    theirs = {(t.row, t.token_start): t.label for t in old.clean.targets}
    for target in new.clean.targets:
        ours, other = target.label, theirs[target.row, target.token_start]
        if ours and other and plain_label(ours) != plain_label(other):
            raise InputError(
                f"The two models name a class differently: the label of row {target.row} is "
                f"{ours!r} to the candidate, and {other!r} to the baseline.\n"
                "Whatever reads their answers would see a change. Correct id2label in the "
                "config.json that is wrong, or `labels` for a function."
            )
