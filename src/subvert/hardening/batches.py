"""Hardening's loop, which trains on hard edits of its own rows as the weights change."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from math import ceil, inf
from typing import Any

import numpy as np

from subvert.data.corpus import Corpus
from subvert.hardening.attacked_rows import AttackedRows
from subvert.hardening.disguised_rows import DisguisedRows
from subvert.hardening.settings import HardeningSettings
from subvert.lexicon.vocabulary import Vocabulary
from subvert.models.checkpoints.checkpoint import Checkpoint
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Subwords
from subvert.models.victims.classifier import Classifier
from subvert.operations.options import AttackOptions
from subvert.operations.terminal import Terminal
from subvert.records import Example
from subvert.training.checkpoints import Checkpoints
from subvert.training.consistency import Objective, Versions
from subvert.training.finetune import shuffled_batches
from subvert.training.learner import Learner
from subvert.training.robust import rate_at

_EPOCHS, _MAX_ROWS = 3, 10_000  # by default
_AVERAGED = 0.25  # about the share of the steps so far that the running mean remembers
# Copying the weights costs as much as searching a batch, and a few steps hardly move them.
_STEPS_A_SEARCH = 4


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
            yield from islice(shuffled_batches(rows, size, own_seed), ceil(len(rows) / size))


class BatchHardener:
    def __init__(
        self,
        opened: Checkpoint,
        subwords: Subwords,
        rows: TrainingRows,
        judge: AttackOptions,
        plan: HardeningSettings,
        front_ends: tuple[Vocabulary | None, Vocabulary | None],
    ) -> None:
        """Copy the original network, so call this before it is trained or restored.

        `front_ends` are those of the old model and of the new.
        """
        self._rows, self._seed, self._plan = rows, judge.seed, plan
        self._original, self._current = models = [
            Classifier.copy_of(*opened[1:], Runtime.choose(judge), judge.rule) for _ in front_ends
        ]
        for model, front_end in zip(models, front_ends, strict=True):
            # A tagger's numbered labels may have been given the names of the data's tags.
            model.labels, model.defence = opened.card.labels, front_end
        # An edit beyond the tokens that are trained on would teach nothing.
        self._current.subwords = subwords
        self._attacked = AttackedRows(self._original, self._current, rows.labelled, judge, plan)
        self._objective = Objective(self._original, plan.robustness)

    def train(
        self, learner: Learner, seconds: float | None, checkpoints: Checkpoints, terminal: Terminal
    ) -> dict[str, Any]:
        """Train for `seconds`, or else the plan's epochs, and count the steps and rows."""
        plan = self._plan
        rows = len(self._rows) * plan.epochs if plan.epochs else len(self._rows) * _EPOCHS
        steps = ceil((rows if plan.epochs else min(rows, _MAX_ROWS)) / plan.rows_in_a_batch)
        state = checkpoints.restore(learner)
        if state:
            terminal.note(f"Going on after step {state['steps']}")
        state = {"steps": 0, "rows": 0, "seconds": 0.0, "allowed": seconds} | state
        batches = islice(self._rows.batches(plan.rows_in_a_batch, self._seed), state["steps"], None)

        def steps_in_all() -> float:
            """Under a limit on time, estimate them from the speed so far."""
            if not state["allowed"]:
                return steps
            return state["steps"] * state["allowed"] / state["seconds"] if state["steps"] else inf

        with terminal.steps("hardening") as show:
            while (done := state["steps"]) < (total := steps_in_all()):
                started = time.perf_counter()
                # The first groups are small, since they show the speed.
                size = ceil(min(_STEPS_A_SEARCH, max(1, done), total - done))
                group = list(islice(batches, size))
                for step, (versions, seed) in enumerate(self._versions(learner, group), done):
                    rate = rate_at((step + 0.5) / total) * (plan.learning_rate or 0)
                    learner.update(self._objective.loss(learner, versions, seed), rate)
                    state["rows"] += len(versions)
                learner.update_average(size / (size + _AVERAGED * done))
                state["steps"] += size
                state["seconds"] += time.perf_counter() - started
                checkpoints.save_if_due(learner, state)
                show(min(100, int(100 * state["steps"] / steps_in_all())), 100)
        self._attacked.finish()
        checkpoints.save(learner, state)  # a run may be stopped during judging too
        learner.take_average()
        return {"steps": state["steps"], "rows_trained_on": state["rows"]}

    def _versions(
        self, learner: Learner, group: Sequence[tuple[list[Example], int]]
    ) -> Iterator[tuple[list[Versions], int]]:
        """Attack the rows of several batches at once, and yield each batch with its seed."""
        batches = [(self._labelled(batch), seed) for batch, seed in group]
        rows = [row for batch, _ in batches for row in batch]
        attacked = self._attacked.copies(learner.network, rows, group[0][1])
        for batch, seed in batches:
            versions = []
            for row in batch:
                copies = [next(attacked), *self._rows.disguised.copies(row, seed)]
                clean, *edited = (_as_read(self._current, each) for each in (row, *copies))
                versions.append(Versions(_as_read(self._original, row), clean, edited))
            yield versions, seed

    def _labelled(self, batch: list[Example]) -> list[Example]:
        """Give each unlabelled row the original model's answer as its label."""
        known = [row for row in batch if row.label or row.tags]
        others = replace(self._rows.labelled, examples=[r for r in batch if r not in known])
        if not others.examples:
            return known
        return [*known, *self._original.head.relabelled(self._original, others).labelled().examples]


def _as_read(model: Classifier, row: Example) -> Example:
    context = row.context and model.defended(row.context)
    return replace(row, text=model.defended(row.text), context=context)
