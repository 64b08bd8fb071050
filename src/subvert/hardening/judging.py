"""Attack the old and the new model on the same test rows, within the time allowed."""

import gc
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import NamedTuple

from subvert.audit.job import AuditJob
from subvert.audit.result import Audit
from subvert.data.corpus import Corpus
from subvert.hardening.result import WITHOUT_FRONT_END
from subvert.identity.request import OtherRun
from subvert.operations.model_kinds import GivenModel
from subvert.operations.options import NO_DEFENCE, AttackOptions
from subvert.operations.terminal import Terminal

_TWO_EDIT_ROWS = 100  # at most, since a row costs twice as much as with one edit
# What later searches cost, in multiples of the old model's. A harder model takes longer to attack.
_COST_OF_THE_NEW, _COST_OF_TWO_EDITS, _COST_OF_A_DEFENCE = 1.75, 3.0, 5.0
_OPTIONAL_SHARE = 0.1  # of the time allowed, for blending and the second edit


class _Verifying(NamedTuple):
    factor: float  # on an audit's usual sample of survivors, which is too small to compare by
    share: float  # of the time allowed


_VERIFYING = _Verifying(4, 0.1)
_BEHIND_A_FRONT_END = _Verifying(50, 0.2)  # enough for every survivor, unless the texts are long


@dataclass
class Judging:
    """Each audit is a folder in `out`, so a run that was stopped does not make it again."""

    test: Corpus
    options: AttackOptions
    out: Path
    terminal: Terminal
    started: float  # by time.perf_counter
    seconds: float = inf  # allowed for the whole run
    left_out: list[str] = field(default_factory=list)  # the checks for which there was no time
    _search_seconds: float = 0.0  # that the old model's audit took, apart from verifying
    _verifying_seconds: float = 0.0  # to keep for verifying the new model

    def job(
        self, name: str, model: GivenModel, labels: Sequence[str] = (), **changes: object
    ) -> AuditJob:
        """Prepare one audit. It has no defence, unless the `changes` to the options add one."""
        gc.collect()  # each earlier victim holds copies of the weights, in reference cycles
        options = self.options.changed(**(NO_DEFENCE | changes))
        prepare = partial(
            AuditJob,
            model,
            self.test,
            out=self.out / name,
            terminal=self.terminal,
            with_slips=False,
        )
        try:
            job = prepare(options=options, labels_known=labels)
        except OtherRun:  # an earlier try judged other weights here
            job = prepare(options=options.changed(overwrite=True), labels_known=labels)
        if verification := job.operation.verification:
            factor, share = _BEHIND_A_FRONT_END if job.victim.front_end else _VERIFYING
            verification.resize_sample(factor, share * self.seconds)
        return job

    def before(self, job: AuditJob) -> Audit:
        """Audit the old model, and learn from that how long judging takes on this machine."""
        started, audit = time.perf_counter(), job.run()
        elapsed, verifying = time.perf_counter() - started, 0.0
        if job.operation.verification and self.options.verify != "none":
            verifying = job.operation.verification.describe().seconds
            # The new model may have a full sample of survivors where the old one had few.
            self._verifying_seconds = max(verifying, _VERIFYING.share * self.seconds)
        # An audit from before a kill takes no time now, but has recorded its own.
        recorded = sum(run.record.seconds for run in audit.runs)
        self._search_seconds = max(elapsed - verifying, recorded)
        return audit

    def seconds_to_train(self, has_front_end: bool) -> float:
        """Return the time that judging leaves, but no less than a third of all."""
        searches = _COST_OF_THE_NEW + (_COST_OF_A_DEFENCE if self.options.defence else 0)
        judging = searches * self._search_seconds + self._verifying_seconds
        if has_front_end:  # the weights are judged with it and without
            judging += _COST_OF_THE_NEW * self._search_seconds
            judging += _BEHIND_A_FRONT_END.share * self.seconds - self._verifying_seconds
        return max(self.seconds / 3, self._seconds_left - judging - _OPTIONAL_SHARE * self.seconds)

    def without_front_end(self, new: GivenModel, labels: Sequence[str]) -> dict[str, Audit]:
        """Audit the new weights as they answer when they are loaded plainly."""
        if not new.vocabulary:
            return {}
        # Nobody should release on this figure, so its upper bound is enough by default.
        verify = "none" if self.options.verify == "auto" else self.options.verify
        job = self.job("after-alone", replace(new, vocabulary=None), labels, verify=verify)
        return {WITHOUT_FRONT_END: job.run()}

    def defended(self, old: GivenModel, new: GivenModel, labels: Sequence[str]) -> dict[str, Audit]:
        """Audit both models behind the user's defences, if there are any."""
        if not self.options.defence:
            return {}
        changes = self.options.model_dump(include=set(NO_DEFENCE))
        if self.seconds < inf and self.options.verify == "auto":
            changes["verify"] = "none"  # no time was kept for it
        behind = " and ".join(self.options.defence)
        return {
            f"{name}, behind {behind}": self.job(f"{name}-defended", model, labels, **changes).run()
            for name, model in {"before": old, "after": new}.items()
        }

    def two_edits(
        self, old: GivenModel, new: GivenModel, labels: Sequence[str]
    ) -> dict[str, Audit]:
        """Attack both models with a second edit, if the cap is the usual one and there is time."""
        if self.options.max_edits != 1 or self.options.preset:
            return {}
        rows = min(self.options.limit or inf, len(self.test.examples))
        limit = min(rows, _TWO_EDIT_ROWS)
        if _COST_OF_TWO_EDITS * limit / rows * self._search_seconds >= self._seconds_left:
            self.left_out.append("the attack with two edits")
            return {}
        changes = {"max_edits": 2, "verify": "none", "noise": False, "limit": limit}
        return {
            name: self.job(f"{name}-two-edits", model, labels, **changes).run()
            for name, model in {"before": old, "after": new}.items()
        }

    @property
    def _seconds_left(self) -> float:
        return self.started + self.seconds - time.perf_counter()
