"""Decide which checks a gate makes, and make each one by the rules of `rules.py`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from subvert.gating import clean_pairing, rules
from subvert.gating import gate_notes as notes
from subvert.gating.clean_pairing import CLASS_KINDS, PRECISION, by_class, overall
from subvert.gating.disguised import DISGUISED, UnderDisguise
from subvert.gating.pairing import ATTACKED, CLEAN, FALSE_ALARMS, NOISY, RECALL
from subvert.gating.rules import Decision, Results
from subvert.gating.settings import GateSettings
from subvert.gating.survivors import UnderAttack
from subvert.gating.verdict import Check
from subvert.reporting.change import Change, rate_of
from subvert.reporting.rates import Rate
from subvert.tasks.marks import MarkKind

# With no baseline and no floor for them, clean answers must still be right more often than wrong.
DEFAULT_CLEAN_FLOOR = 0.5

Places = NDArray[np.int64] | None  # each target's position in the random order of verification


class Answers(NamedTuple):
    """All that a gate knows of one model."""

    marks: pd.DataFrame  # of its clean answers, as `clean_marks` gives them
    attacked: UnderAttack
    noisy: Results | None = None
    positive: str | None = None  # the flagged label, in a filter's audit
    false_alarm_rate: float | None = None  # for which its threshold was chosen


def make_checks(new: Answers, old: Answers | None, settings: GateSettings) -> list[Check]:
    """Check the overall figures, and then the classes. `old` names its classes as `new` does."""
    tolerance, clean = settings.tolerance, overall(new.marks, MarkKind.TARGET)
    checks = []
    if old is not None:
        checks.append(
            _against_baseline(CLEAN, overall(old.marks, MarkKind.TARGET), clean, tolerance)
        )
    if settings.min_clean_accuracy is not None:
        checks.append(_against_floor(CLEAN, clean, settings.min_clean_accuracy))
    if old is not None and new.positive is not None:
        checks += _filter_checks(new, old, tolerance)
    ours, places = new.attacked, new.attacked.places
    if old is not None:
        theirs = old.attacked
        checks.append(
            _survivors_against_baseline(theirs.results, ours.beside(theirs), tolerance, places)
        )
    if (floor := settings.min_accuracy_under_attack) is not None:
        checks.append(_survivors_against_floor(ours.results, floor, ours, places))
    has_no_clean_rule = old is None and settings.min_clean_accuracy is None
    if has_no_clean_rule and set(clean.rows) != set(ours.results.rows):
        checks += _against_default_floor(CLEAN, clean)
    checks += _overall_precision(new, old, settings)
    if old is None or new.positive is None or settings.by_class:
        checks += _class_checks(new, old, settings)
    if old is not None and old.noisy is not None and new.noisy is not None:
        checks.append(_against_baseline(NOISY, old.noisy, new.noisy, tolerance))
    return checks


def disguise_checks(figures: Sequence[UnderDisguise], settings: GateSettings) -> Iterator[Check]:
    """Hold each disguise to the baseline and to the floor under attack."""
    for disguise, label, (new, *old) in figures:
        checks = [_against_baseline(DISGUISED, each, new, settings.tolerance) for each in old]
        if (floor := settings.min_accuracy_under_attack) is not None:
            checks.append(_against_floor(DISGUISED, new, floor))
        yield from (replace(check, disguise=disguise, label=label) for check in checks)


def _against_baseline(
    figure: str, old: Results, new: Results, tolerance: float, places: Places = None
) -> Check:
    decision = rules.against_baseline(old, new, tolerance, places)
    change = Change.between(old.counted, new.counted, new.rows)
    check = Check(figure, decision, _rate(new), _rate(old), change)
    return _explained(check, new, notes.too_few_rows(tolerance))


def _against_floor(figure: str, new: Results, floor: float) -> Check:
    check = Check(figure, rules.against_floor(new, floor), _rate(new), floor=floor)
    return _explained(check, new, notes.TOO_FEW_ROWS)


def _filter_checks(new: Answers, old: Answers, tolerance: float) -> Iterator[Check]:
    """Check recall and false alarms, which are the figures of a filter's two classes."""
    ours, theirs = by_class(new.marks, MarkKind.RECALL), by_class(old.marks, MarkKind.RECALL)
    for label in sorted(ours, key=lambda label: label != new.positive):
        before, after = theirs[label], ours[label]
        check = _against_baseline(RECALL, before, after, tolerance)
        if label == new.positive:
            yield _unless_lost(check, is_constant=False)
            continue
        decision = rules.judge_false_alarms(before, after, tolerance, new.false_alarm_rate)
        rates = (rate_of(~each.counted, each.rows) for each in (after, before))
        # The change is of false alarms, so `gained` counts new ones.
        change = Change.between(~before.counted, ~after.counted, after.rows)
        alarms = Check(FALSE_ALARMS, decision, next(rates), next(rates), change)
        yield _explained(alarms, after, check.reason or notes.MORE_ALARMS)


def _survivors_against_baseline(
    old: Results, new: Results, tolerance: float, places: Places = None
) -> Check:
    check = _against_baseline(ATTACKED, old, new, tolerance, places)
    if check.decision is not Decision.INCONCLUSIVE:
        return check
    before, after = (Results(r.rows, r.counted, r.counted, r.counted) for r in (old, new))
    if rules.against_baseline(before, after, tolerance) is check.decision and (
        new.counted.any() or not new.possible.any()
    ):
        return check
    return replace(check, reason=_why_unsettled(new, old))


def _survivors_against_floor(
    new: Results, floor: float, whole: UnderAttack, places: Places = None
) -> Check:
    """Check the `whole` figure's results, or those of one class."""
    if not (is_one_edit := whole.places is not None):
        new = new._replace(proven=np.zeros_like(new.proven))
    decision = rules.verified_against_floor(new, floor, places, whole.trusted)
    check = Check(ATTACKED, decision, _rate(new), floor=floor)
    if not is_one_edit:
        return _explained(check, new, notes.NOT_ONE_EDIT)
    at_best = new._replace(proven=new.possible)
    if rules.verified_against_floor(at_best, floor, places, whole.trusted) is Decision.PASS:
        return _explained(check, new, _why_unsettled(new))
    would_pass = rules.verified_against_floor(at_best, floor, places) is Decision.PASS
    return _explained(check, new, notes.ONLY_SCREENED if would_pass else notes.TOO_FEW_ROWS)


def _why_unsettled(new: Results, old: Results | None = None) -> str:
    if (new.counted & ~new.proven).any():
        return notes.UNVERIFIED
    if old is not None and (old.counted & old.unsettled & ~new.counted).any():
        return notes.BASELINE_UNVERIFIED
    return notes.UNSETTLED


def _explained(check: Check, new: Results, reason: str) -> Check:
    """Give an inconclusive check its reason."""
    if check.decision is not Decision.INCONCLUSIVE:
        return check
    return replace(
        check, reason=reason if new.possible.any() else notes.nothing_shown(check.figure)
    )


def _against_default_floor(figure: str, new: Results) -> Iterator[Check]:
    """Yield a check only if the rate is below the floor, which the user did not ask to prove."""
    if new.possible.mean() < DEFAULT_CLEAN_FLOOR:
        check = _against_floor(figure, new, DEFAULT_CLEAN_FLOOR)
        yield replace(check, reason=notes.DEFAULT_FLOOR)


def _overall_precision(
    new: Answers, old: Answers | None, settings: GateSettings
) -> Iterator[Check]:
    """Check a tagger's precision. A classifier's false alarms lower its accuracy already."""
    ours, floor = overall(new.marks, MarkKind.PRECISION), settings.min_clean_accuracy
    if not len(ours.rows):
        return
    change = old and clean_pairing.clean_changes(old.marks, new.marks).get(PRECISION)
    if old and change:
        decision = rules.judge_change(change, change, settings.tolerance, bool(ours.proven.any()))
        theirs = overall(old.marks, MarkKind.PRECISION)
        is_open = decision is Decision.INCONCLUSIVE
        reason = notes.too_few_rows(settings.tolerance) if is_open else None
        yield Check(PRECISION, decision, _rate(ours), _rate(theirs), change, reason=reason)
    if floor is not None:
        yield _against_floor(PRECISION, ours, floor)
    elif not change:
        yield from _against_default_floor(PRECISION, ours)


def _class_checks(new: Answers, old: Answers | None, settings: GateSettings) -> list[Check]:
    """Return the checks of single classes that did not pass, and all those of `by_class`."""
    recall, precision = (by_class(new.marks, kind) for kind in CLASS_KINDS)
    if old is None:
        floor = settings.min_clean_accuracy
        floor = DEFAULT_CLEAN_FLOOR if floor is None else floor
        recalls = _screen_by_floor(CLEAN, recall, floor, floor / 2)
        precisions = _screen_by_floor(PRECISION, precision, floor, floor / 2)
    else:
        old_recall, old_precision = (by_class(old.marks, k) for k in CLASS_KINDS)
        recalls = _screen_recall(CLEAN, old_recall, recall, settings.tolerance)
        changes = clean_pairing.precision_changes(old.marks, new.marks)
        precisions = _screen(PRECISION, old_precision, precision, changes, settings.tolerance)
    is_constant = len(recall) > 1 and clean_pairing.gives_one_answer(new.marks)
    recalls = [_unless_lost(check, is_constant) for check in recalls]
    # The only class of the data has the overall figures, which are checked already.
    screened = [*recalls, *precisions] if len(recall) > 1 else []
    not_passed = [check for check in screened if check.decision is not Decision.PASS]
    if not settings.by_class:
        return not_passed
    strict = list(_prove_each_class(new, old, settings))
    failed = {(c.figure, c.label) for c in strict if c.decision is not Decision.PASS}
    return strict + [check for check in not_passed if (check.figure, check.label) not in failed]


def _screen(
    figure: str,
    old: Mapping[str, Results],
    new: Mapping[str, Results],
    changes: Mapping[str, Change],
    tolerance: float,
) -> list[Check]:
    decisions = rules.classes_against_baseline(list(changes.values()), tolerance)
    checks = []
    for (label, change), decision in zip(changes.items(), decisions, strict=True):
        reason = notes.CLASS_IN_DOUBT if decision is Decision.INCONCLUSIVE else None
        rates = _rate(new[label]), _rate(old[label])
        checks.append(Check(figure, decision, *rates, change, label=label, reason=reason))
    return checks


def _screen_recall(
    figure: str, old: Mapping[str, Results], new: Mapping[str, Results], tolerance: float
) -> list[Check]:
    changes = {
        label: Change.between(old[label].counted, results.possible, results.rows)
        for label, results in new.items()
    }
    return _screen(figure, old, new, changes, tolerance)


def _screen_by_floor(
    figure: str, new: Mapping[str, Results], floor: float, limit: float
) -> list[Check]:
    decisions = rules.classes_against_floor(list(new.values()), floor, limit)
    return [
        Check(figure, decision, _rate(results), floor=floor, label=label, reason=notes.CLASS_FLOOR)
        for (label, results), decision in zip(new.items(), decisions, strict=True)
    ]


def _unless_lost(check: Check, is_constant: bool) -> Check:
    """Take back the pass of a class that is lost, however few rows it has."""
    right = check.candidate.count
    is_lost = not right if check.baseline is None else rules.is_lost(check.baseline.count, right)
    if check.decision is Decision.REGRESSION or not (is_lost or (is_constant and not right)):
        return check
    reason = notes.ONE_ANSWER if is_constant else notes.CLASS_LOST
    return replace(check, decision=Decision.INCONCLUSIVE, reason=reason)


def _prove_each_class(new: Answers, old: Answers | None, settings: GateSettings) -> Iterator[Check]:
    """Hold each class to the rule of the overall figure, as `by_class` asks."""
    tolerance, attacked = settings.tolerance, new.attacked

    def split(results: Results) -> dict[str, Results]:
        labels = attacked.labels
        return {label: results.where(labels == label) for label in sorted(set(labels))}

    ours = by_class(new.marks, MarkKind.RECALL)
    if old is not None:
        theirs = by_class(old.marks, MarkKind.RECALL)
        checks = [_against_baseline(CLEAN, theirs[k], ours[k], tolerance) for k in ours]
        yield from _corrected(checks, _screen_recall(CLEAN, theirs, ours, tolerance))
    if (floor := settings.min_clean_accuracy) is not None:
        checks = [_against_floor(CLEAN, of_class, floor) for of_class in ours.values()]
        yield from _corrected(checks, _screen_by_floor(CLEAN, ours, floor, floor))
    if old is not None:
        ours, theirs = split(attacked.beside(old.attacked)), split(old.attacked.results)
        checks = [_survivors_against_baseline(theirs[k], ours[k], tolerance) for k in ours]
        yield from _corrected(checks, _screen_recall(ATTACKED, theirs, ours, tolerance))
    if (floor := settings.min_accuracy_under_attack) is not None:
        ours = split(attacked.results)
        checks = [_survivors_against_floor(each, floor, attacked) for each in ours.values()]
        yield from _corrected(checks, _screen_by_floor(ATTACKED, ours, floor, floor))


def _corrected(checks: Sequence[Check], screened: Sequence[Check]) -> Iterator[Check]:
    """Call a class a regression only by the test that allows for the number of classes."""
    for check, test in zip(checks, screened, strict=True):
        decision = rules.decide(
            check.decision is Decision.PASS, test.decision is Decision.REGRESSION
        )
        reason = (
            (check.reason or notes.CLASS_IN_DOUBT) if decision is Decision.INCONCLUSIVE else None
        )
        yield replace(check, decision=decision, label=test.label, reason=reason)


def _rate(results: Results) -> Rate:
    return rate_of(results.counted, results.rows)
