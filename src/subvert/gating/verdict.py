"""A gate's verdict as a record. gate.json, gate.md, junit.xml and the terminal are views of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from subvert.audit.result import Audit
from subvert.gating.clean_pairing import PRECISION
from subvert.gating.pairing import ATTACKED, FALSE_ALARMS, HEADINGS, RECALL
from subvert.gating.rules import Decision
from subvert.reporting.change import Change
from subvert.reporting.markdown import markdown
from subvert.reporting.one_edit import Basis, OneEditAccuracy
from subvert.reporting.rates import Rate
from subvert.reporting.sheet import Sheet
from subvert.storage import store

EXIT_CODES = {Decision.PASS: 0, Decision.REGRESSION: 1, Decision.INCONCLUSIVE: 3}
COLUMNS = ("Figure", "Result", "Candidate", "Against", "Change, in points")
_NAMES = {**HEADINGS, PRECISION: "Clean precision", RECALL: "Recall", FALSE_ALARMS: "False alarms"}


@dataclass(frozen=True)
class Check:
    """One figure of the candidate, judged against the baseline's or against a floor."""

    figure: str
    decision: Decision
    candidate: Rate
    baseline: Rate | None = None
    change: Change | None = None
    floor: float | None = None
    label: str | None = None  # the class, if the figure is of only one
    reason: str | None = None  # why it did not pass, where its figures do not show that
    # Of the whole audits, for a check under attack where the cap is one edit.
    one_edit: OneEditAccuracy | None = None
    baseline_one_edit: OneEditAccuracy | None = None
    of_flagged_rows: bool = False  # true if the figure is a filter's recall under attack
    disguise: str | None = None  # for a check of disguised rows

    @property
    def name(self) -> str:
        if self.disguise is not None:
            return f"{'Recall' if self.label else 'Accuracy'} under {self.disguise}"
        heading = "Recall under attack" if self.of_flagged_rows else _NAMES[self.figure]
        return heading if self.label is None else f"{heading} of {self.label}"

    def row(self) -> list[str]:
        against = ""
        if self.floor is not None:
            against = f"floor {self.floor:.1%}"
        elif self.baseline is not None:
            against = f"baseline {self._shown(self.baseline, self.baseline_one_edit)}"
        candidate = self._shown(self.candidate, self.one_edit)
        return [self.name, self.decision, candidate, against, str(self.change or "")]

    def _shown(self, rate: Rate, one_edit: OneEditAccuracy | None) -> str:
        """Word a count of survivors as an upper bound, unless they are all verified."""
        if self.figure != ATTACKED or not rate.count:
            return str(rate)
        if one_edit and one_edit.basis in (Basis.EXACT, Basis.SCREENED):
            return f"{rate}, {one_edit.basis}"
        bound = f"at most {rate.value:.1%} ({rate.count}/{rate.total})"
        if one_edit and one_edit.basis == Basis.SAMPLED and self.label is None:
            return f"{one_edit}; {bound}"
        return bound


@dataclass(frozen=True)
class Verdict:
    checks: Sequence[Check]
    remarks: Sequence[str]  # what was run, or why nothing was
    candidate: Audit | None = None
    baseline: Audit | None = None
    seconds: float = 0.0

    @classmethod
    def without_figures(cls, cause: str) -> "Verdict":
        return cls([], [cause])

    @property
    def decision(self) -> Decision:
        decisions = {check.decision for check in self.checks}
        if Decision.REGRESSION in decisions:
            return Decision.REGRESSION
        return Decision.PASS if decisions == {Decision.PASS} else Decision.INCONCLUSIVE

    @property
    def notes(self) -> list[str]:
        """The reasons for the decision, and then the remarks."""
        reasons = (c.reason for c in self.checks if c.reason and c.decision is self.decision)
        return [*dict.fromkeys(reasons), *self.remarks]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.decision]

    @property
    def markdown(self) -> str:
        rows = [check.row() for check in self.checks]
        return markdown(Sheet(f"Robustness gate: {self.decision}", COLUMNS, rows, 2, self.notes))

    def plain(self) -> dict[str, Any]:
        values = {"decision": self.decision, "checks": self.checks, "notes": self.notes}
        return store.stamp_of("gate", values)

    def __bool__(self) -> bool:
        """Be true only for a pass, so that `assert subvert.gate(...)` works."""
        return self.decision is Decision.PASS
