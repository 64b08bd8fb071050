"""Find an attacked copy of each training row, for the weights as they are."""

import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from subvert.attacks.catalogue import DEFAULT_ATTACK, HARD_EDITS
from subvert.data.corpus import Corpus
from subvert.hardening.settings import HardeningSettings
from subvert.models.victims.classifier import Classifier
from subvert.operations.options import AttackOptions
from subvert.records import Edit, Example
from subvert.runner.prepared_attack import constraint_of
from subvert.tasks.catalogue import targets_of, with_text
from subvert.text import apply_edits
from subvert.training.robust import in_different_words


class AttackedRows:
    def __init__(
        self,
        original: Classifier,
        searched: Classifier,
        corpus: Corpus,
        judge: AttackOptions,
        plan: HardeningSettings,
    ) -> None:
        """`searched` is a copy of the network, which takes the new weights before each search."""
        self._model, self._corpus, self._plan = searched, corpus, plan
        self._edits_premise = judge.edit_premise
        attack = judge.plan(DEFAULT_ATTACK, corpus.task, has_proxy=False)
        meaning = constraint_of(attack, searched.runtime)
        # The meaning check passes each edit alone, and says nothing of several together.
        self._most_edits = 1 if meaning else plan.training_edits
        finder = pkgutil.resolve_name(HARD_EDITS)
        self._finder = finder(attack.settings, searched, original, meaning)

    def copies(self, network: Any, rows: Sequence[Example], seed: int) -> Iterator[Example]:
        self._model.take_weights(network)
        for row, edits in zip(rows, self._hard_edits(rows, seed), strict=True):
            text = (row.context or "") if self._edits_premise else row.text
            hardest = in_different_words(text, [[edit] for edit in edits], self._most_edits)
            yield with_text(row, apply_edits(text, hardest), self._edits_premise)

    def finish(self) -> None:
        self._finder.finish()

    def _hard_edits(self, rows: Sequence[Example], seed: int) -> list[list[Edit]]:
        """List each row's edits, hardest first. Those of a tagged row take turns by entity."""
        searches, owners = [], []
        for number, row in enumerate(rows):
            rng = np.random.default_rng([seed, number])
            targets = targets_of(replace(self._corpus, examples=[row]), self._edits_premise)
            for at in rng.permutation(len(targets))[: self._most_edits]:
                own = np.random.default_rng([seed, number, at])
                searches.append(self._finder.find(targets[at], self._plan.candidates, own))
                owners.append(number)
        ranked: list[list[tuple[int, Edit]]] = [[] for _ in rows]
        found = self._model.runtime.scheduler().in_order(searches)
        for number, edits in zip(owners, found, strict=True):
            ranked[number] += enumerate(edits)
        return [[edit for _, edit in sorted(edits)] for edits in ranked]
