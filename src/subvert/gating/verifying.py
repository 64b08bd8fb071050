"""Verify a gate's survivors in growing stretches of a random order, until it has its verdict."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from subvert.audit.job import AuditJob
from subvert.gating import pairing
from subvert.gating.checks import Answers, make_checks
from subvert.gating.judging import Tested
from subvert.gating.rules import Decision
from subvert.gating.settings import GateSettings
from subvert.gating.survivors import UnderAttack
from subvert.gating.verdict import Verdict
from subvert.operations.terminal import Terminal
from subvert.records import Edit, Status, Target
from subvert.reporting import rates
from subvert.reporting.measured import Measured
from subvert.storage import store
from subvert.storage.frames import frame_of, records_of

_SHORTEST_STRETCH, _MAX_STRETCHES = 16, 16

Key = tuple[int, int]  # a target's row and first token
Flips = Mapping[Key, tuple[Edit, ...]]  # the edits that broke each target


class Contest:
    """A candidate and its baseline, after their searches and before their audits are written."""

    def __init__(
        self,
        new: AuditJob,
        old: AuditJob | Tested | None,
        old_marks: pd.DataFrame | None,
        settings: GateSettings,
        terminal: Terminal,
    ) -> None:
        self._new, self._old, self._old_marks = new, old, old_marks
        self._settings, self._terminal = settings, terminal
        self._exchanged: set[tuple[AuditJob, Key, tuple[Edit, ...]]] = set()
        self.places = _places(new)

    def settle(self, mode: str) -> None:
        """Do the work that the verdict needs. `mode` is the value of --verify."""
        if mode in ("screen", "exact"):  # the user asks for every survivor
            self._new.verify()
            if isinstance(self._old, AuditJob):
                self._old.verify()
        self._exchange_flips()
        has_check = self._old is not None or self._settings.min_accuracy_under_attack is not None
        if mode == "auto" and self.places is not None and has_check:
            self._verify_until_decided(self.places)

    def shortfall(self) -> str:
        """Say how many texts the candidate's unverified survivors need, if there are any."""
        check = self._new.operation.verification
        waiting = self._survivors(self._new).results
        left = list(compress(_targets(self._new), waiting.counted & ~waiting.proven))
        if check is None or not left:
            return ""
        needs = [check.calls_needed(target) for target in left]
        return (
            f"Survivors that are not verified: {len(left)}. Verifying them takes up to "
            f"{sum(needs):,} more texts, and up to {max(needs):,} for one."
        )

    def _verify_until_decided(self, places: NDArray[np.int64]) -> None:
        stretch = max(_SHORTEST_STRETCH, len(places) // _MAX_STRETCHES)
        can_pass = self._only_lacks_verification()
        # One turn past the end, in case the last stretch clears what looked like a regression.
        for end in range(stretch, len(places) + 2 * stretch, stretch):
            new, old = self._both()
            if self._is_settled(new, old):
                return
            # What looks like a regression needs only the baseline's side to be verified.
            if self._decision(new, old and _as_counted(old)) is not Decision.REGRESSION:
                if not can_pass:
                    return
                order = np.argsort(places)[:end]
                targets = _targets(self._new)
                self._new.verify([targets[index] for index in order])
                self._exchange_flips()
            if isinstance(self._old, AuditJob):
                self._verify_losses(self._old, places < end)

    def _verify_losses(self, job: AuditJob, among: NDArray[np.bool_]) -> None:
        """Verify the baseline where the candidate is broken, unless the gate passes anyway.

        Its other survivors can stay unverified, since they only make it look better.
        """
        new, old = self._survivors(self._new), self._survivors(job)
        lost = among & old.results.counted & ~old.results.proven & ~new.results.possible
        if lost.any() and self._decision(new, old) is not Decision.PASS:
            targets = list(compress(_targets(job), lost))
            job.operation.verify(self._terminal, targets, at_random=False)

    def _is_settled(self, new: UnderAttack, old: UnderAttack | None) -> bool:
        """Say whether the verdict is decided, or no further verification could decide it."""
        # While the baseline can still be verified, no loss counts before it has been.
        cautious = new._replace(broken_late=~new.results.counted)
        can_verify_old = isinstance(self._old, AuditJob)
        if self._decision(cautious if can_verify_old else new, old) is not Decision.INCONCLUSIVE:
            return True
        at_best = self._decision(_as_counted(new), old and _as_proven(old))
        at_worst = self._decision(_as_proven(new), old and _as_counted(old))
        return at_best is not Decision.PASS and at_worst is not Decision.REGRESSION

    def _only_lacks_verification(self) -> bool:
        """Say whether all else allows a pass. If not, verifying the candidate would be wasted."""
        for job in (self._new, self._old):
            if isinstance(job, AuditJob):
                outcomes = job.operation.outcomes
                if not job.victim.answers_repeat or any(o.status is Status.ERROR for o in outcomes):
                    return False
        checks = self._verdict(*self._both()).checks
        return all(c.decision is Decision.PASS for c in checks if c.figure != pairing.ATTACKED)

    def _exchange_flips(self) -> None:
        """Try each model's breaking texts on the other, which costs one query for each."""
        if self._old is None:
            return
        self._try_on(self._new, _flips(_outcomes(self._old)))
        if isinstance(self._old, AuditJob):
            self._try_on(self._old, _flips(_outcomes(self._new)))

    def _try_on(self, job: AuditJob, flips: Flips) -> None:
        tries = {(job, key, edits) for key, edits in flips.items()} - self._exchanged
        self._exchanged |= tries
        fresh = {key: edits for _, key, edits in tries}
        job.operation.try_edits({t: fresh[_key(t)] for t in _targets(job) if _key(t) in fresh})

    def _both(self) -> tuple[UnderAttack, UnderAttack | None]:
        return self._survivors(self._new), None if self._old is None else self._survivors(self._old)

    def _survivors(self, model: AuditJob | Tested) -> UnderAttack:
        if isinstance(model, Tested):
            return model.under_attack(self.places)
        return UnderAttack.of(pairing.results_in(_outcomes(model)), self.places)

    def _verdict(self, new: UnderAttack, old: UnderAttack | None) -> Verdict:
        theirs = None if old is None or self._old_marks is None else Answers(self._old_marks, old)
        job = self._new
        positive = job.victim.positive if job.operation.is_filter else None
        rate = job.operation.options.false_alarm_rate
        ours = Answers(job.clean_marks(), new, positive=positive, false_alarm_rate=rate)
        return Verdict(make_checks(ours, theirs, self._settings), [])

    def _decision(self, new: UnderAttack, old: UnderAttack | None) -> Decision:
        return self._verdict(new, old).decision


def _as_counted(model: UnderAttack) -> UnderAttack:
    """Suppose that every survivor withstands verification."""
    return model.with_results(proven=model.results.counted)


def _as_proven(model: UnderAttack) -> UnderAttack:
    """Suppose that verification breaks every survivor that it has not reached."""
    _, counted, proven, possible = model.results
    return model.with_results(counted=proven, possible=proven | (possible & ~counted))


def _key(target: Target) -> Key:
    return target.row, target.token_start or 0


def _targets(job: AuditJob) -> Sequence[Target]:
    """List the labelled targets in the order of `pairing.results_in`."""
    return sorted((target for target in job.operation.attackers_targets if target.label), key=_key)


def _places(job: AuditJob) -> NDArray[np.int64] | None:
    if (check := job.operation.verification) is None:
        return None
    places = {target: place for place, target in enumerate(check.shuffled(_targets(job)))}
    return np.array([places[target] for target in _targets(job)])


def _outcomes(model: AuditJob | Tested) -> pd.DataFrame:
    """Give each attacked target's outcome: the worst case over the attacks, as they now stand."""
    if isinstance(model, Tested):
        return model.audit.overall.attacked.outcomes
    attacked = set(model.operation.attackers_targets)
    outcomes = [outcome for outcome in model.operation.outcomes if outcome.target in attacked]
    measured = Measured(frame_of(store.outcome_parts(outcomes)))
    return (measured if len(model.attacks) == 1 else measured.worst_case()).outcomes


def _flips(outcomes: pd.DataFrame) -> Flips:
    broken = records_of(rates.successes(outcomes)[["row", "token_start", "edits"]])
    return {(row["row"], int(row["token_start"] or 0)): store.edits_of(row) for row in broken}
