"""Ask some models about the same disguised rows, for the gate and for hardening.

A model that was trained on a trick may fall to the next one. So where saved tricks are given,
each model also meets a fresh search.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subvert.attacks.tricks.settings import TrickSettings
from subvert.audit.job import AuditJob
from subvert.errors import InputError
from subvert.gating.rules import Results
from subvert.noisy_text.tricks import TrickKind
from subvert.operations.disguising import Disguise, aimed, open_disguises
from subvert.operations.steady_answers import SteadyAnswers
from subvert.operations.terminal import Terminal
from subvert.operations.tricks import check_takes_tricks, keeps_label, search_tricks, split_classes

DISGUISED = "accuracy_under_disguise"
FRESH = "a fresh search for tricks"


class UnderDisguise(NamedTuple):
    disguise: str
    label: str | None  # of the rows. None means all rows
    results: Sequence[Results]  # for each model

    @property
    def heading(self) -> str:
        return f"{'Recall' if self.label else 'Accuracy'} under {self.disguise}"


class DisguiseTrial:
    """The first job is the model in question. Its labels choose the rows."""

    def __init__(self, jobs: Sequence[AuditJob], disguises: Sequence[Disguise], seed: int) -> None:
        """Refuse what cannot be judged. No model is asked before `run`."""
        self._jobs, self._seed = jobs, seed
        victim = jobs[0].victim
        if disguises:
            check_takes_tricks(victim)
        self._disguises = aimed(disguises, victim.labels, victim.positive)
        self._targets = [{t.row: t for t in job.clean.targets if t.label} for job in jobs]
        self._answers = [SteadyAnswers(job.victim, job.clean.predictions) for job in jobs]
        labels = {each.label for each in self._disguises if each.trick and each.label}
        split = split_classes(jobs[0].clean, seed) if labels else {}
        self._classes = {label: own for label, own in split.items() if label in labels}
        for each in self._disguises:
            if not self._rows(each.label) or (each.trick and each.label not in self._classes):
                raise InputError(
                    f"Too few rows of {each.label} are left to judge {each.name}. Add rows, or "
                    "raise --limit."
                )

    def run(self, terminal: Terminal) -> list[UnderDisguise]:
        given = [
            UnderDisguise(each.name, each.label, self._results([each], self._rows(each.label)))
            for each in self._disguises
        ]
        return [*given, *self._under_fresh_tricks(terminal)]

    def _under_fresh_tricks(self, terminal: Terminal) -> Iterator[UnderDisguise]:
        """Search each model for new tricks, then try all of them and the given ones on every model.

        A row counts as right only if it withstands them all. So a model gains nothing from a search
        that happened to go badly on it.
        """
        old = [each.trick for each in self._disguises if each.trick]
        words = max([TrickSettings().max_words, *(len(trick.words) for trick in old)])
        for done, (label, own) in enumerate(self._classes.items()):
            tricks = [each for each in self._disguises if each.trick and each.label == label]
            shared = set(self._rows(label))
            rows = [target.row for target in own.judging if target.row in shared]
            to_judge = len(rows) * (len(tricks) + len(TrickKind) * len(self._jobs))
            for job, targets in zip(self._jobs, self._targets, strict=True):
                victim = job.victim
                searched = [targets[t.row] for t in own.searched if t.row in shared]
                calls_left = (victim.max_calls or 0) - victim.tally.forward
                kept = to_judge + calls_left - calls_left // (len(self._classes) - done)
                classes = {searched[0].label or "": replace(own, searched=searched)}
                tricks += open_disguises(
                    search_tricks(
                        victim, classes, job.clean.predictions, words, self._seed, terminal, kept
                    )
                )
            name = FRESH if len(self._classes) == 1 else f"{FRESH} for {label}"
            yield UnderDisguise(name, label, self._results(tricks, rows))

    def _rows(self, label: str | None) -> list[int]:
        return [
            row
            for row, target in self._targets[0].items()
            if label in (None, target.label) and all(row in own for own in self._targets)
        ]

    def _results(self, disguises: Sequence[Disguise], rows: Sequence[int]) -> list[Results]:
        """Tell for each model which rows keep their label under all the disguises."""
        # Each text is made once, since the user's function may be random.
        texts = [
            (row, each.apply(self._targets[0][row].text, self._seed))
            for row in rows
            for each in disguises
        ]
        found = []
        for answers, targets in zip(self._answers, self._targets, strict=True):
            kept = keeps_label(answers, [(targets[row], text) for row, text in texts])
            right, possible = (
                np.asarray(np.reshape([each in wanted for each in kept], (len(rows), -1)).all(1))
                for wanted in ((True,), (True, None))
            )
            found.append(Results(np.array(rows), right, right, possible))
        return found
