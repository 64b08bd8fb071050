"""Whether a candidate holds up to its baseline and its floors. docs/commands.md has the rule."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

import pandas as pd

from subvert.audit.result import Audit
from subvert.errors import InputError
from subvert.gating import gate_notes as notes
from subvert.gating.pairing import FIGURES, NOISY, change_in, target_results
from subvert.gating.settings import GateSettings
from subvert.reporting.change import Change
from subvert.reporting.markdown import markdown
from subvert.reporting.noise_loss import is_right, percent
from subvert.reporting.rates import Rate
from subvert.reporting.sheet import Sheet
from subvert.storage import store

_HEADINGS = ("Figure", "Result", "Candidate", "Against", "Change, in points")


class Decision(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"


EXIT_CODES = {Decision.PASS: 0, Decision.REGRESSION: 1, Decision.INCONCLUSIVE: 3}


@dataclass(frozen=True)
class Check:
    figure: str
    decision: Decision
    candidate: Rate
    baseline: Rate | None = None
    change: Change | None = None
    floor: float | None = None
    label: str | None = None  # if it is of one class

    def row(self) -> list[str]:
        against = f"baseline {self.baseline}" if self.floor is None else f"floor {self.floor:.1%}"
        change = str(self.change or "")
        name = FIGURES[self.figure] + f" of {self.label}" * (self.label is not None)
        return [name, self.decision, str(self.candidate), against, change]

    def plain(self) -> dict[str, Any]:
        change = self.change and self.change.plain()
        rates = {
            "candidate": self.candidate.plain(),
            "baseline": self.baseline and self.baseline.plain(),
        }
        return {**asdict(self), **rates, "change": change}


@dataclass(frozen=True)
class NoiseCheck:
    """A row has several noisy texts, so these rates have no interval of their own."""

    decision: Decision
    candidate: float
    baseline: float
    change: Mapping[str, Any]
    figure: str = "accuracy_under_noise"

    def row(self) -> list[str]:
        own, against = percent(self.candidate), f"baseline {percent(self.baseline)}"
        return [
            "Accuracy under noise",
            self.decision,
            own,
            against,
            "{value:+.1%} [{low:+.1%}, {high:+.1%}]".format(**self.change).replace("%", ""),
        ]

    def plain(self) -> dict[str, Any]:
        return asdict(self) | {
            key: {"value": getattr(self, key)} for key in ("candidate", "baseline")
        }


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    checks: Sequence[Check | NoiseCheck]
    notes: Sequence[str]
    candidate: Audit | None = None
    baseline: Audit | None = None

    @classmethod
    def without_figures(cls, cause: str) -> "Verdict":
        return cls(Decision.INCONCLUSIVE, [], [cause])

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.decision]

    @property
    def markdown(self) -> str:
        rows = [check.row() for check in self.checks]
        return markdown(Sheet(f"Robustness gate: {self.decision}", _HEADINGS, rows, 2, self.notes))

    def plain(self) -> dict[str, Any]:
        stamp = {"kind": "gate", "format_version": store.FORMAT_VERSION}
        checks = [check.plain() for check in self.checks]
        return {**stamp, "decision": self.decision, "checks": checks, "notes": list(self.notes)}

    def __bool__(self) -> bool:
        """So that `assert subvert.gate(...)` fails unless it passes."""
        return self.decision is Decision.PASS


def judge(candidate: Audit, baseline: Audit | None, rules: GateSettings) -> Verdict:
    new, old = target_results(candidate), None if baseline is None else target_results(baseline)
    audits = [audit for audit in (candidate, baseline) if audit is not None]
    doubt = any(a.summary["errors"] or not a.summary["answers_repeat"] for a in audits)
    if old is not None:
        # It is a label if the candidate gives it to a clean row too, or if the data shows only one.
        outcomes, said = candidate.runs[-1].outcomes, old["unknown_answer"]
        shared = {*outcomes["prediction"].dropna()}
        if outcomes["label"].nunique() == 1:
            shared |= {*new["unknown_answer"].dropna()}
        old["unproven"] = old["untried"] | (said.notna() & ~said.isin(shared))
    checks: list[Check | NoiseCheck] = []
    causes: list[str] = []
    for label in (None, *(sorted(new["label"].unique()) if rules.by_class else ())):
        own = new.index if label is None else new.index[new["label"] == label]
        found, why = _checks(new.loc[own], None if old is None else old.loc[own], rules, doubt)
        checks += [replace(check, label=label) for check in found]
        causes += why
    if baseline is not None and baseline.noise is not None and candidate.noise is not None:
        checks.append(
            _noise_check(
                candidate.noise, baseline.noise, change_in(NOISY, baseline, candidate), rules, doubt
            )
        )
    decisions = {check.decision for check in checks}
    overall = _decide(decisions == {Decision.PASS}, Decision.REGRESSION in decisions)
    said = list(notes.gate_notes(candidate, baseline, rules))
    if overall is Decision.INCONCLUSIVE and not doubt:
        said = [*dict.fromkeys(causes or [notes.TOO_FEW_ROWS]), *said]
    return Verdict(overall, checks, said, candidate, baseline)


def _checks(
    new: pd.DataFrame, old: pd.DataFrame | None, rules: GateSettings, doubt: bool
) -> tuple[list[Check], list[str]]:
    """With what kept any of them from passing."""
    checks, causes = [], []
    for figure in FIGURES:
        # A pass must stand even if every target that was not really attacked went against the
        # candidate. A regression must stand even if those, and its errors, all went for it.
        attacked = figure == "accuracy_under_attack"
        rate, open_ = _shown(new, figure), new["untried"] & attacked
        kindly = new[figure] | new["error"] | open_
        if old is not None:
            change = Change.between(old[figure], new[figure])
            best = Change.between(old[figure], kindly)
            worst = Change.between(old[figure] | (old["unproven"] & attacked), new[figure])
            passes = _loses_little(worst, int((old["untried"] & open_).sum()), rules.tolerance)
            fails = best.interval[1] < 0 and best.value < -rules.tolerance
            decision = _decide(passes and not doubt, fails)
            checks.append(Check(figure, decision, rate, _shown(old, figure), change))
            if not passes and (worst != change or open_.any()):
                untried = old["untried"].any() or open_.any()
                causes.append(notes.UNTRIED if untried else notes.UNKNOWN_ANSWERS)
        if (floor := getattr(rules, f"min_{figure}")) is not None:
            low, high = _rate(new[figure]).interval[0] or 0, _rate(kindly).interval[1] or 0
            passes = low >= floor and bool(new[figure].any() or not open_.any())
            checks.append(
                Check(figure, _decide(passes and not doubt, high < floor), rate, floor=floor)
            )
            causes += [notes.UNTRIED] * bool(not passes and open_.any())
    return checks, causes


def _shown(targets: pd.DataFrame, figure: str) -> Rate:
    """A model that answered nothing has no accuracy."""
    return _rate(targets[figure]) if targets["answered"].any() else Rate(0, 0)


def _noise_check(
    new: pd.DataFrame, old: pd.DataFrame, paired: Change | None, rules: GateSettings, doubt: bool
) -> NoiseCheck:
    if paired is None:
        raise InputError("The baseline met other noisy texts than the candidate. Attack it again.")
    change = paired.bounds()
    right, was_right = (
        is_right(each.sort_values(["row", "token_start", "draw"], ignore_index=True))
        for each in (new, old)
    )
    passes = change["low"] >= -rules.tolerance or not (was_right > right).any()
    fails = change["high"] < 0 and change["value"] < -rules.tolerance
    doubt = doubt or any(
        (each["prediction"].notna() & each["noisy_prediction"].isna()).any() for each in (new, old)
    )
    return NoiseCheck(
        _decide(passes and not doubt, fails and not doubt),
        float(right.mean()),
        float(was_right.mean()),
        change,
    )


def _loses_little(worst: Change, untried_in_both: int, tolerance: float) -> bool:
    """Targets that neither model was attacked on count as lost, and a few such are no bar."""
    only_those = worst.lost == untried_in_both and worst.lost <= tolerance * worst.total
    return only_those or worst.interval[0] >= -tolerance


def _rate(holds: pd.Series) -> Rate:
    return Rate(int(holds.sum()), len(holds))


def _decide(passes: bool, fails: bool) -> Decision:
    return Decision.PASS if passes else Decision.REGRESSION if fails else Decision.INCONCLUSIVE
