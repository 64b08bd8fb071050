"""Whether a candidate holds up to its baseline and its floors. docs/commands.md has the rule."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import pandas as pd
from scipy.stats import norm

from subvert.audit.doubts import unknown_answers
from subvert.audit.result import Audit
from subvert.gating import gate_notes as notes
from subvert.gating.settings import GateSettings
from subvert.records import Status
from subvert.reporting.markdown import markdown
from subvert.reporting.rates import Rate
from subvert.reporting.sheet import Sheet
from subvert.storage import store

FIGURES = {"clean_accuracy": "Clean accuracy", "accuracy_under_attack": "Accuracy under attack"}
_HEADINGS = ("Figure", "Result", "Candidate", "Against", "Change, in points")


class Decision(StrEnum):
    PASS = "pass"
    REGRESSION = "regression"
    INCONCLUSIVE = "inconclusive"


EXIT_CODES = {Decision.PASS: 0, Decision.REGRESSION: 1, Decision.INCONCLUSIVE: 3}


@dataclass(frozen=True)
class Change:
    """In a rate, between two models on the same targets."""

    gained: int
    lost: int
    total: int

    @classmethod
    def between(cls, old: pd.Series, new: pd.Series) -> "Change":
        return cls(int((new & ~old).sum()), int((old & ~new).sum()), len(old))

    @property
    def value(self) -> float:
        return (self.gained - self.lost) / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Bonett and Price's adjusted Wald interval for paired proportions (2012), at 95%."""
        size = self.total + 2
        up, down = (self.gained + 1) / size, (self.lost + 1) / size
        reach = float(norm.ppf(0.975)) * math.sqrt((up + down - (up - down) ** 2) / size)
        return max(-1.0, up - down - reach), min(1.0, up - down + reach)

    def __str__(self) -> str:
        low, high = self.interval
        bounds = f"[{100 * low:+.1f}, {100 * high:+.1f}]"
        return f"{100 * self.value:+.1f} {bounds}; {self.gained} gained, {self.lost} lost"


@dataclass(frozen=True)
class Check:
    figure: str
    decision: Decision
    candidate: Rate
    baseline: Rate | None = None
    change: Change | None = None
    floor: float | None = None

    def row(self) -> list[str]:
        against = f"baseline {self.baseline}" if self.floor is None else f"floor {self.floor:.1%}"
        change = str(self.change or "")
        return [FIGURES[self.figure], self.decision, str(self.candidate), against, change]

    def plain(self) -> dict[str, Any]:
        change = None
        if self.change is not None:
            low, high = self.change.interval
            change = {"value": self.change.value, "low": low, "high": high, **asdict(self.change)}
        rates = {
            "candidate": self.candidate.plain(),
            "baseline": self.baseline and self.baseline.plain(),
        }
        return {**asdict(self), **rates, "change": change}


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    checks: Sequence[Check]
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
    new, old = held(candidate), None if baseline is None else held(baseline)
    audits = [audit for audit in (candidate, baseline) if audit is not None]
    doubt = any(a.summary["errors"] or not a.summary["answers_repeat"] for a in audits)
    if old is not None:
        # It is a label if the candidate gives it to a clean row too, or if the data shows only one.
        outcomes, said = candidate.runs[-1].outcomes, old["unknown_answer"]
        shared = {*outcomes["prediction"].dropna()}
        if outcomes["label"].nunique() == 1:
            shared |= {*new["unknown_answer"].dropna()}
        old["unproven"] = old["untried"] | (said.notna() & ~said.isin(shared))
    checks, causes = [], []
    for figure in FIGURES:
        # A pass must stand even if every target that was not really attacked went against the
        # candidate. A regression must stand even if those, and its errors, all went for it.
        attacked = figure == "accuracy_under_attack"
        rate, open_ = getattr(candidate, figure), new["untried"] & attacked
        kindly = new[figure] | new["error"] | open_
        if baseline is not None and old is not None:
            change = Change.between(old[figure], new[figure])
            best = Change.between(old[figure], kindly)
            worst = Change.between(old[figure] | (old["unproven"] & attacked), new[figure])
            passes = _loses_little(worst, int((old["untried"] & open_).sum()), rules.tolerance)
            fails = best.interval[1] < 0 and best.value < -rules.tolerance
            decision = _decide(passes and not doubt, fails)
            checks.append(Check(figure, decision, rate, getattr(baseline, figure), change))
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
    decisions = {check.decision for check in checks}
    overall = _decide(decisions == {Decision.PASS}, Decision.REGRESSION in decisions)
    said = list(notes.gate_notes(candidate, baseline, rules))
    if overall is Decision.INCONCLUSIVE and not doubt:
        said = [*dict.fromkeys(causes or [notes.TOO_FEW_ROWS]), *said]
    return Verdict(overall, checks, said, candidate, baseline)


def held(audit: Audit) -> pd.DataFrame:
    """For each labelled target, in order: whether it counts for each figure, or is in doubt."""
    rows = audit.runs[-1].outcomes.dropna(subset="label").sort_values(["row", "token_start"])
    right = rows["prediction"] == rows["label"]
    columns = {
        "clean_accuracy": right,
        "accuracy_under_attack": rows["status"] == Status.FAILED.value,
        "error": rows["status"] == Status.ERROR.value,
        "untried": right & (rows["status"] == Status.SKIPPED.value),
        "unknown_answer": unknown_answers(rows, audit.summary["data"]),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _loses_little(worst: Change, untried_in_both: int, tolerance: float) -> bool:
    """Targets that neither model was attacked on count as lost, and a few such are no bar."""
    only_those = worst.lost == untried_in_both and worst.lost <= tolerance * worst.total
    return only_those or worst.interval[0] >= -tolerance


def _rate(holds: pd.Series) -> Rate:
    return Rate(int(holds.sum()), len(holds))


def _decide(passes: bool, fails: bool) -> Decision:
    return Decision.PASS if passes else Decision.REGRESSION if fails else Decision.INCONCLUSIVE
