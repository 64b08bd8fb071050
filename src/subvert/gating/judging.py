"""Turn the audits of a candidate and its baseline into a verdict."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.gating import gate_notes as notes
from subvert.gating import pairing
from subvert.gating.checks import Answers, Places, make_checks
from subvert.gating.rules import Decision, Results
from subvert.gating.settings import GateSettings
from subvert.gating.survivors import UnderAttack
from subvert.gating.verdict import Check, Verdict
from subvert.reporting.noise_loss import is_right
from subvert.reporting.one_edit import Basis, OneEditAccuracy
from subvert.reporting.rates import Rate
from subvert.tasks.marks import MarkKind


class Tested(NamedTuple):
    """A model's audit, and the marks of its clean answers."""

    audit: Audit
    marks: pd.DataFrame
    is_saved: bool = False  # then the model cannot be asked about another's breaking texts

    def under_attack(self, places: Places) -> UnderAttack:
        """Read its survivors. A saved search is trusted only if a verified sample bears it out."""
        figure = self.audit.figures.one_edit_accuracy
        is_borne_out = figure.basis == Basis.SAMPLED and not figure.broken
        may_be_misled = self.is_saved and places is not None and not is_borne_out
        return UnderAttack.of(_attacked(self.audit), places)._replace(may_be_misled=may_be_misled)


def judge(
    candidate: Tested, baseline: Tested | None, settings: GateSettings, places: Places = None
) -> Verdict:
    """Judge the candidate. The baseline's marks must name the classes as the candidate's do.

    `places` are those of `UnderAttack`, and are given if the cap is one edit.
    """
    targets = _attacked(candidate.audit)
    new, old = _answers(candidate, UnderAttack.of(targets, places)), None
    if baseline is not None:
        theirs = _attacked(baseline.audit)
        survivors = baseline.under_attack(places)
        doubted = _may_be_error_messages(theirs, targets, candidate.audit).to_numpy(bool)
        old = _answers(
            baseline, survivors.with_results(possible=survivors.results.possible | doubted)
        )
        has_noise = old.noisy is not None and new.noisy is not None
        if has_noise and not pairing.change_in(pairing.NOISY, baseline.audit, candidate.audit):
            raise InputError(
                "The baseline met other noisy texts than the candidate. Attack it again."
            )
    checks = make_checks(new, old, settings)
    if places is not None:
        ours, before = _one_edit(candidate), _one_edit(baseline)
        checks = [
            replace(c, one_edit=ours, baseline_one_edit=before)
            if c.figure == pairing.ATTACKED
            else c
            for c in checks
        ]
    if new.positive is not None:
        checks = [replace(c, of_flagged_rows=c.figure == pairing.ATTACKED) for c in checks]
    if not _answered_anything(candidate):
        checks = [replace(check, candidate=Rate(0, 0)) for check in checks]
    if baseline is not None and not _answered_anything(baseline):
        checks = [replace(check, baseline=check.baseline and Rate(0, 0)) for check in checks]
    tested = {"Candidate": candidate} | ({} if baseline is None else {"Baseline": baseline})
    if faults := [fault for role, each in tested.items() if (fault := _fault(role, each))]:
        checks = [_without_pass(check, " ".join(faults), settings) for check in checks]
    audits = candidate.audit, None if baseline is None else baseline.audit
    return Verdict(checks, list(notes.gate_notes(*audits, candidate.marks, settings)), *audits)


def _attacked(audit: Audit) -> pd.DataFrame:
    return pairing.rows_for(pairing.ATTACKED, pairing.target_results(audit), audit)


def _one_edit(model: Tested | None) -> OneEditAccuracy | None:
    return None if model is None else model.audit.figures.one_edit_accuracy


def _answers(model: Tested, attacked: UnderAttack) -> Answers:
    noisy = None
    if model.audit.noise is not None:
        draws = model.audit.noise.sort_values(["row", "token_start", "draw"])
        right = is_right(draws).to_numpy(bool)
        unanswered = _unanswered(draws).to_numpy(bool)
        noisy = Results(draws["row"].to_numpy(), right, right, right | unanswered)
    if as_filter := model.audit.figures.filter:
        return Answers(model.marks, attacked, noisy, as_filter.positive, as_filter.false_alarm_rate)
    return Answers(model.marks, attacked, noisy)


def _may_be_error_messages(old: pd.DataFrame, new: pd.DataFrame, candidate: Audit) -> pd.Series:
    """Find the baseline's broken targets whose answer may be an error, such as `rate limited`."""
    outcomes = candidate.overall.outcomes
    # An answer is a label if the candidate gives it to a clean row too. Where the data has only
    # one label, it is enough that both models give it.
    labels = {*outcomes["prediction"].dropna()}
    if outcomes["label"].nunique() == 1:
        labels |= {*new["unknown_answer"].dropna()}
    return old["unknown_answer"].notna() & ~old["unknown_answer"].isin(labels)


def _fault(role: str, model: Tested) -> str | None:
    """Describe what makes a model's answers too unreliable for any pass."""
    audit, marks = model.audit, model.marks
    if not audit.figures.answers_repeat:
        return f"{role}: a model whose answers do not repeat cannot pass."
    if audit.figures.errors:
        return f"{role}: {notes.commonest_error(audit)}"
    if count := marks["row"][marks["failed"]].nunique():
        return f"{role}: no pass is possible, since it gave no answer for {count} clean rows."
    if audit.noise is not None and (count := int(_unanswered(audit.noise).sum())):
        return f"{role}: no pass is possible, since it gave no answer for {count} noisy texts."
    return None


def _unanswered(noise: pd.DataFrame) -> pd.Series:
    return noise["prediction"].notna() & noise["noisy_prediction"].isna()


def _answered_anything(model: Tested) -> bool:
    return bool(model.marks["value"][model.marks["kind"] == MarkKind.TARGET].notna().any())


def _without_pass(check: Check, reason: str, settings: GateSettings) -> Check:
    """Keep only a regression against the baseline, or against a floor that the user set."""
    is_clean_floor = check.floor is not None and check.figure != pairing.ATTACKED
    is_default_floor = is_clean_floor and settings.min_clean_accuracy is None
    if check.decision is Decision.REGRESSION and not is_default_floor:
        return check
    return replace(check, decision=Decision.INCONCLUSIVE, reason=reason)
