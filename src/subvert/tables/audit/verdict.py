"""Whether a candidate holds up to its baseline and its floors. docs/gate.md has the rule."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import pandas as pd
from scipy.stats import norm

from subvert import store
from subvert.records import Status
from subvert.settings.audit import GateSettings
from subvert.tables.audit.report import caps
from subvert.tables.audit.result import Audit
from subvert.tables.rates import Rate
from subvert.tables.render import Sheet, markdown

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
    doubt = bool(new["error"].any() or (old is not None and old["error"].any()))
    checks = []
    for figure in FIGURES:
        # Errors bar a pass. A regression must stand even if none of the candidate's was its fault.
        kindly = new[figure] | new["error"]
        if old is not None:
            change, best = (
                Change.between(old[figure], new[figure]),
                Change.between(old[figure], kindly),
            )
            passes = not change.lost or change.interval[0] >= -rules.tolerance
            fails = best.interval[1] < 0 and best.value < -rules.tolerance
            decision = _decide(passes and not doubt, fails)
            checks.append(Check(figure, decision, _rate(new[figure]), _rate(old[figure]), change))
        if (floor := getattr(rules, f"min_{figure}")) is not None:
            low, high = _rate(new[figure]).interval[0] or 0, _rate(kindly).interval[1] or 0
            decision = _decide(low >= floor and not doubt, high < floor)
            checks.append(Check(figure, decision, _rate(new[figure]), floor=floor))
    decisions = {check.decision for check in checks}
    overall = _decide(decisions == {Decision.PASS}, Decision.REGRESSION in decisions)
    notes = _notes(candidate, baseline, rules, overall is Decision.INCONCLUSIVE and not doubt)
    return Verdict(overall, checks, notes, candidate, baseline)


def held(audit: Audit) -> pd.DataFrame:
    """For each labelled target, in order: whether it counts for each figure, or is an error."""
    rows = audit.runs[-1].outcomes.dropna(subset="label").sort_values(["row", "token_start"])
    columns = {
        "clean_accuracy": rows["prediction"] == rows["label"],
        "accuracy_under_attack": rows["status"] == Status.FAILED.value,
        "error": rows["status"] == Status.ERROR.value,
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _rate(holds: pd.Series) -> Rate:
    return Rate(int(holds.sum()), len(holds))


def _decide(passes: bool, fails: bool) -> Decision:
    return Decision.PASS if passes else Decision.REGRESSION if fails else Decision.INCONCLUSIVE


def _notes(candidate: Audit, baseline: Audit | None, rules: GateSettings, few: bool) -> list[str]:
    notes = []
    for role, audit in {"Candidate": candidate, "Baseline": baseline}.items():
        if audit is not None:
            about, rows = audit.summary, audit.runs[-1].outcomes
            defences = "".join(f", behind {name}" for name in about["data"]["defences"])
            name = f"{about['model']['name']} ({about['model']['fingerprint']}){defences}"
            notes.append(f"{role}: {name}. Errors: {about['errors']}. Skipped: {about['skipped']}.")
            if about["errors"]:
                reason = rows["reason"][rows["status"] == Status.ERROR.value].mode()[0]
                notes.append(f"A run with errors cannot pass. The commonest: {reason}")
    summary = candidate.summary
    notes.append(
        f"Attacked with {', '.join(summary['attacks'])} on {summary['data']['targets']} targets of "
        f"{summary['data']['source']}. Goal: {summary['data']['goal']}. Caps: {caps(summary)}."
    )
    rule = (
        f" A change passes if its interval rules out a loss of more than {100 * rules.tolerance:g} "
        "points, or if no target was lost."
    )
    notes.append("Brackets hold 95% intervals." + rule * (baseline is not None))
    return notes + ["These rows cannot settle it. Use more."] * few
