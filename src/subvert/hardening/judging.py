"""Attack the old and the new model on the same held-out rows, in the time that there is."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path

from subvert.attacks.catalogue import ATTACKS, DEFAULT_ATTACK, WITHOUT_GRADIENTS
from subvert.audit.job import AuditJob
from subvert.audit.result import Audit
from subvert.data.corpus import Corpus
from subvert.operations.model_kinds import GivenModel
from subvert.operations.options import NO_DEFENCE, AttackOptions
from subvert.operations.terminal import Terminal
from subvert.records import Access, Status
from subvert.reporting.rates import Rate
from subvert.storage.output_folder import OtherRun

_SURVIVORS = 16  # rows that an attack without gradients tries again
_TWO_EDIT_ROWS = 100  # at most: they cost twice as much as those of one edit
# Each cost is in the time of the old model's audit. A harder model takes longer to attack.
_OF_THE_NEW, _OF_TWO_EDITS, _OF_A_DEFENCE, _OF_A_SURVIVOR_IN_ROWS = 1.75, 3.0, 5.0, 15
_OPTIONAL_SHARE = 0.15  # of the time, which is kept for the checks that may be left out
_PLACE = ["row", "token_start"]


@dataclass
class Judging:
    """Each audit is a folder in `out`, so a stopped run does not make it again."""

    held_out: Corpus
    options: AttackOptions
    out: Path
    terminal: Terminal
    deadline: float = inf  # by time.perf_counter
    left_out: list[str] = field(default_factory=list)  # for lack of time
    _seconds: float = 0.0  # of the old model's audit

    def job(
        self, name: str, model: GivenModel, labels: Sequence[str] = (), **changes: object
    ) -> AuditJob:
        options = self.options.changed(**(NO_DEFENCE | changes))
        job = partial(AuditJob, model, self.held_out, out=self.out / name, terminal=self.terminal)
        try:
            return job(options=options, labels_known=labels)
        except OtherRun:  # an earlier try judged other weights here
            return job(options=options.changed(overwrite=True), labels_known=labels)

    def before(self, job: AuditJob) -> Audit:
        started, audit = time.perf_counter(), job.run()
        searching = sum(run.about.get("seconds", 0) for run in audit.runs)  # if it ran earlier
        self._seconds = max(time.perf_counter() - started, searching)
        return audit

    def seconds_to_train(self, whole: float) -> float:
        """Return what judging leaves of the `whole` time, but no less than a third."""
        kept = self._seconds * (_OF_THE_NEW + _OF_A_DEFENCE * bool(self.options.defence))
        return max(whole / 3, self.deadline - time.perf_counter() - kept - _OPTIONAL_SHARE * whole)

    def defended(self, old: GivenModel, new: GivenModel, labels: Sequence[str]) -> dict[str, Audit]:
        defence = self.options.model_dump(include=set(NO_DEFENCE))
        behind = " and ".join(self.options.defence)
        return {
            f"{name}, behind {behind}": self.job(f"{name}-defended", model, labels, **defence).run()
            for name, model in ({"before": old, "after": new} if behind else {}).items()
        }

    def two_edits(
        self, old: GivenModel, new: GivenModel, labels: Sequence[str]
    ) -> dict[str, Audit]:
        rows = min(self.options.limit or inf, len(self.held_out.examples))
        limit = min(rows, _TWO_EDIT_ROWS)
        cost = _OF_TWO_EDITS * limit / rows
        if not (self._is_usual and self._has_time(cost, "the attack with two edits")):
            return {}
        changes = {"max_edits": 2, "noise": False, "limit": limit}
        return {
            name: self.job(f"{name}-two-edits", model, labels, **changes).run()
            for name, model in {"before": old, "after": new}.items()
        }

    def without_gradients(
        self, after: Audit, new: GivenModel, labels: Sequence[str]
    ) -> tuple[str, Rate] | None:
        """Name the attacks without gradients, and the share of the survivors that they break."""
        outcomes = after.outcomes
        left = outcomes[outcomes["attack"] == DEFAULT_ATTACK]
        left = left[left["status"] == Status.FAILED.value]
        names = [name for name in self.options.attack if ATTACKS[name].needs < Access.GRADIENTS]
        if not names and self._is_usual and not left.empty:
            rows = set(left["row"].unique()[:_SURVIVORS])
            cost = _OF_A_SURVIVOR_IN_ROWS * len(rows) / outcomes["row"].nunique()
            if not self._has_time(cost, "the attack without gradients"):
                return None
            task, examples = self.held_out.task, self.held_out.examples
            names = [next(name for name in WITHOUT_GRADIENTS if task in ATTACKS[name].tasks)]
            some = replace(self.held_out, examples=[e for e in examples if e.row in rows])
            kept = {key: own for key, own in self.options.settings.items() if key != DEFAULT_ATTACK}
            changes = {"attack": tuple(names), "settings": kept, "noise": False}
            job = replace(self, held_out=some).job(
                "after-without-gradients", new, labels, **changes
            )
            outcomes = job.run().outcomes
        ended = outcomes["status"].isin([Status.SUCCESS.value, Status.FAILED.value])
        again = outcomes[ended & outcomes["attack"].isin(names)].merge(left[_PLACE])
        broken = again[again["status"] == Status.SUCCESS.value]
        rate = Rate(*(len(each.drop_duplicates(_PLACE)) for each in (broken, again)))
        return (" and ".join(names), rate) if rate.total else None

    @property
    def _is_usual(self) -> bool:
        return self.options.max_edits == 1 and not self.options.preset

    def _has_time(self, cost: float, what: str) -> bool:
        fits = time.perf_counter() + cost * self._seconds < self.deadline
        self.left_out += [what] * (not fits)
        return fits
