"""The method `batches`: each step finds hard edits of its own rows, for the weights as they are."""

import math
import pkgutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

import numpy as np

from subvert.attacks.catalogue import DEFAULT_ATTACK, HARD_EDITS
from subvert.data.corpus import Corpus
from subvert.hardening.disguised_rows import DisguisedRows
from subvert.hardening.settings import HardeningSettings
from subvert.models.checkpoints.checkpoint import Checkpoint
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.noisy_text.drawing import MIXED, noisy
from subvert.operations.options import AttackOptions
from subvert.operations.terminal import Terminal
from subvert.records import Edit, Example
from subvert.tasks.catalogue import targets_of, with_text
from subvert.text import apply_edits
from subvert.training.checkpoints import Checkpoints
from subvert.training.consistency import Objective
from subvert.training.finetune import shuffled_batches
from subvert.training.learner import Learner
from subvert.training.robust import in_different_words, rate_at

_EPOCHS, _MOST_ROWS = 3, 10_000  # by default
_AVERAGED = 0.25  # about the share of the steps so far that the running mean remembers


@dataclass(frozen=True)
class TrainingRows:
    labelled: Corpus
    unlabelled: Sequence[Example] = ()
    disguised: DisguisedRows = field(default_factory=DisguisedRows)

    def __len__(self) -> int:
        """Count the rows of one epoch."""
        return len(self.labelled.examples) + min(len(self.labelled.examples), len(self.unlabelled))

    def batches(self, size: int, seed: int) -> Iterator[tuple[list[Example], int]]:
        """Yield batches for ever. Unlabelled rows take turns, and are at most half an epoch."""
        known, others = list(self.labelled.examples), self.unlabelled
        share = len(self) - len(known)
        for epoch in count():
            rows = known + [others[(epoch * share + at) % len(others)] for at in range(share)]
            own_seed = int(np.random.default_rng([seed, epoch]).integers(2**31))
            yield from islice(shuffled_batches(rows, size, own_seed), math.ceil(len(rows) / size))


class BatchHardener:
    def __init__(
        self, opened: Checkpoint, rows: TrainingRows, judge: AttackOptions, plan: HardeningSettings
    ) -> None:
        """Copy the original network, so call this before it is trained or restored."""
        self._rows, self._judge, self._plan = rows, judge, plan
        self._original, self._current = (
            Classifier.copy_of(*opened[1:], Runtime.choose(judge), judge.rule) for _ in "ab"
        )
        # A tagger's numbered labels may have been given the names of the data's tags.
        self._original.labels = self._current.labels = opened.card.labels
        settings = judge.plan(DEFAULT_ATTACK, rows.labelled.task, has_proxy=False).settings
        if not plan.train_on_real_words:
            settings = settings.changed(forbid_real_words=True)
        self._finder = pkgutil.resolve_name(HARD_EDITS)(settings, self._original)
        self._objective = Objective(plan.robustness, plan.loss == "labels", plan.hold_states)

    def train(
        self, learner: Learner, seconds: float | None, checkpoints: Checkpoints, terminal: Terminal
    ) -> dict[str, Any]:
        """Train for so many `seconds`, or else the plan's epochs, and count the steps and rows."""
        plan, size = self._plan, self._plan.batch_size or 1
        rows = len(self._rows) * plan.epochs if plan.epochs else len(self._rows) * _EPOCHS
        steps = math.ceil((rows if plan.epochs else min(rows, _MOST_ROWS)) / size)
        state = checkpoints.restore(learner)
        if state:
            terminal.note(f"Going on after step {state['steps']}")
        state = {"steps": 0, "rows": 0, "seconds": 0.0, "allowed": seconds} | state
        batches = islice(self._rows.batches(size, self._judge.seed), state["steps"], None)

        def share_done(ahead: float = 0) -> float:
            done = state["steps"]
            if not state["allowed"]:
                return (done + ahead) / steps
            return state["seconds"] * (1 + ahead / max(1, done)) / state["allowed"]

        with terminal.steps("hardening") as show:
            while share_done() < 1:
                started, (batch, seed) = time.perf_counter(), next(batches)
                rate = rate_at(share_done(ahead=0.5)) * (plan.learning_rate or 0)
                self._step(learner, batch, max(0, rate), seed)
                state["steps"] += 1
                state["rows"] += len(batch)
                if plan.average_weights:
                    learner.update_average(1 / (1 + _AVERAGED * (state["steps"] - 1)))
                state["seconds"] += time.perf_counter() - started
                checkpoints.save_if_due(learner, state)
                show(min(100, int(100 * share_done())), 100)
        self._finder.finish()
        checkpoints.save(learner, state)  # a run may be stopped during judging too
        if plan.average_weights:
            learner.take_average()
        return {"steps": state["steps"], "rows_trained_on": state["rows"]}

    def _step(self, learner: Learner, batch: list[Example], rate: float, seed: int) -> None:
        self._current.take_weights(learner.network)
        clean = self._labelled(batch)
        edited = self._edited(clean, seed)
        for row in list(clean):
            copies = self._rows.disguised.copies(row, seed)
            clean += [row] * len(copies)
            edited += copies
        learner.update(self._objective.loss(learner, self._original, clean, edited, seed), rate)

    def _labelled(self, batch: list[Example]) -> list[Example]:
        """Give each unlabelled row the original model's answer as its label."""
        known = [row for row in batch if row.label or row.tags]
        others = replace(self._rows.labelled, examples=[r for r in batch if r not in known])
        if not others.examples:
            return known
        return [*known, *self._original.head.relabelled(self._original, others).labelled().examples]

    def _edited(self, rows: list[Example], seed: int) -> list[Example]:
        plan, premise, model = self._plan, self._judge.edit_premise, self._current
        searches, owners = [], []
        for number, row in enumerate(rows):
            rng = np.random.default_rng([seed, number])
            targets = targets_of(replace(self._rows.labelled, examples=[row]), premise)
            for at in rng.permutation(len(targets))[: plan.training_edits]:
                own = np.random.default_rng([seed, number, at])
                searches.append(self._finder.find(model, targets[at], plan.candidates, own))
                owners.append(number)
        ranked: list[list[tuple[int, Edit]]] = [[] for _ in rows]
        for number, edits in zip(owners, model.runtime.scheduler().in_order(searches), strict=True):
            ranked[number] += enumerate(edits)
        edited = []
        for row, own_edits in zip(rows, ranked, strict=True):
            text = (row.context or "") if premise else row.text
            groups = [[edit] for _, edit in sorted(own_edits)]  # each target's best comes first
            text = apply_edits(text, in_different_words(text, groups, plan.training_edits))
            if plan.training_noise:
                noise = noisy(text, MIXED, plan.training_noise, 0, seed, model.head.keeps_spaces)
                text = noise.text
            edited.append(with_text(row, text, premise))
        return edited
