"""Ask some models about the same disguised rows, for the gate and for hardening.

A model that was trained on a trick may fall to the next one. So where saved tricks are given,
each model also meets a fresh search.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subvert.attacks.tricks.settings import TrickSettings
from subvert.audit.job import AuditJob
from subvert.errors import InputError
from subvert.gating.disguised_answers import DisguisedAnswers
from subvert.gating.rules import Results
from subvert.noisy_text.tricks import Trick, TrickKind
from subvert.operations.disguising import Disguise, aimed, open_disguises
from subvert.operations.steady_answers import SteadyAnswers
from subvert.operations.terminal import Terminal
from subvert.operations.tricks import (
    SplitClass,
    check_takes_tricks,
    keeps_label,
    search_tricks,
    split_classes,
)

DISGUISED = "accuracy_under_disguise"
FRESH = "a fresh search for tricks"

Texts = Mapping[int, Sequence[str]]  # each row's disguised texts


class UnderDisguise(NamedTuple):
    disguise: str
    label: str | None  # of the rows. None means all rows
    results: Sequence[Results]  # for each model

    @property
    def heading(self) -> str:
        return f"{'Recall' if self.label else 'Accuracy'} under {self.disguise}"


class DisguiseTrial:
    """The first job is the model in question. Its labels choose the rows."""

    def __init__(
        self,
        jobs: Sequence[AuditJob],
        disguises: Sequence[Disguise],
        seed: int,
        saved: DisguisedAnswers | None = None,
    ) -> None:
        """Refuse what cannot be judged. No model is asked before `run`.

        `saved` stands for one more model, which cannot be asked.
        """
        self._jobs, self._seed, self._saved = jobs, seed, saved
        self.answers = DisguisedAnswers()  # the first model's
        if disguises:
            check_takes_tricks(jobs[0].victim)
        self._disguises = self._aimed(disguises)
        self._targets = [{t.row: t for t in job.clean.targets if t.label} for job in jobs]
        self._askers = [SteadyAnswers(job.victim, job.clean.predictions) for job in jobs]
        labels = {each.label for each in self._disguises if each.trick and each.label}
        split = split_classes(jobs[0].clean, seed) if labels else {}
        self._classes = {label: own for label, own in split.items() if label in labels}
        # Each text is made once, since the user's function may be random.
        self._given = [self._texts([each], self._rows(each.label)) for each in self._disguises]
        for each, texts in zip(self._disguises, self._given, strict=True):
            if not texts or (each.trick and each.label not in self._classes):
                raise InputError(
                    f"Too few rows of {each.label} are left to judge {each.name}. Add rows, or "
                    "raise --limit."
                )
            if saved and any(key not in saved.kept for key in _keys(texts)):
                raise InputError(
                    f"The saved baseline has no answers to these rows under {each.name}. Give "
                    "--baseline its model, or a gate that passed with the same --kind."
                )

    def run(self, terminal: Terminal) -> list[UnderDisguise]:
        given = [
            UnderDisguise(each.name, each.label, self._results(texts, texts))
            for each, texts in zip(self._disguises, self._given, strict=True)
        ]
        return [*given, *self._under_fresh_tricks(terminal)]

    def _under_fresh_tricks(self, terminal: Terminal) -> Iterator[UnderDisguise]:
        """Search each model for new tricks, then try all of them and the given ones on every model.

        A row counts as right only if it withstands them all. So a model gains nothing from a search
        that happened to go badly on it. A saved model meets only the given tricks and its own,
        which can only make it look better.
        """
        saved = self._aimed(open_disguises(self._saved.tricks if self._saved else ()))
        for done, (label, own) in enumerate(self._classes.items()):
            known = [d for d in (*self._disguises, *saved) if d.trick and d.label == label]
            shared = set(self._rows(label))
            rows = [target.row for target in own.judging if target.row in shared]
            to_judge = len(rows) * (len(known) + len(TrickKind) * len(self._jobs))
            split = replace(own, searched=[t for t in own.searched if t.row in shared])
            fresh = [
                self._search(model, split, to_judge, len(self._classes) - done, terminal)
                for model in range(len(self._jobs))
            ]
            self.answers.tricks += fresh[0]
            every = [*known, *open_disguises([trick for found in fresh for trick in found])]
            results = self._results(self._texts(every, rows), self._texts(known, rows))
            name = FRESH if len(self._classes) == 1 else f"{FRESH} for {label}"
            yield UnderDisguise(name, label, results)

    def _search(
        self, model: int, split: SplitClass, to_judge: int, classes_left: int, terminal: Terminal
    ) -> list[Trick]:
        """Search one model, with this class's share of its calls, less those `to_judge`."""
        job, old = self._jobs[model], [each.trick for each in self._disguises if each.trick]
        words = max([TrickSettings().max_words, *(len(trick.words) for trick in old)])
        searched = [self._targets[model][target.row] for target in split.searched]
        calls_left = (job.victim.max_calls or 0) - job.victim.tally.forward
        kept = to_judge + calls_left - calls_left // classes_left
        classes = {searched[0].label or "": replace(split, searched=searched)}
        return search_tricks(
            job.victim, classes, job.clean.predictions, words, self._seed, terminal, kept
        )

    def _aimed(self, disguises: Sequence[Disguise]) -> list[Disguise]:
        victim = self._jobs[0].victim
        return aimed(disguises, victim.labels, victim.positive)

    def _rows(self, label: str | None) -> list[int]:
        return [
            row
            for row, target in self._targets[0].items()
            if label in (None, target.label) and all(row in own for own in self._targets)
        ]

    def _texts(self, disguises: Sequence[Disguise], rows: Sequence[int]) -> Texts:
        targets = self._targets[0]
        return {r: [each.apply(targets[r].text, self._seed) for each in disguises] for r in rows}

    def _results(self, texts: Texts, for_the_saved: Texts) -> list[Results]:
        """Tell for each model which rows keep their label in all their texts."""
        keys, found = _keys(texts), []
        for asker, targets in zip(self._askers, self._targets, strict=True):
            kept = keeps_label(asker, [(targets[row], text) for row, text in keys])
            found.append(dict(zip(keys, kept, strict=True)))
        self.answers.kept |= found[0]
        results = [_by_row(texts, kept) for kept in found]
        return [*results, _by_row(for_the_saved, self._saved.kept)] if self._saved else results


def _keys(texts: Texts) -> list[tuple[int, str]]:
    return [(row, text) for row, own in texts.items() for text in own]


def _by_row(texts: Texts, kept: Mapping[tuple[int, str], bool | None]) -> Results:
    answers = [{kept.get((row, text)) for text in own} for row, own in texts.items()]
    right = np.array([own == {True} for own in answers])
    return Results(np.array(list(texts)), right, right, np.array([False not in a for a in answers]))
