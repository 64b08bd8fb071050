"""Any number of labels a text. The model's first label is ours: NO_LABEL, at the threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from subvert.data.corpus import Corpus
from subvert.records import Span, Target, join_labels, split_labels
from subvert.tasks.classification import Head, LabelMatch
from subvert.tasks.goal import Clauses, Goal, Offsets
from subvert.tasks.goal_filter import GoalFilter, GoalOptions


class LabelSetGoal(Goal):
    """Multi-label models, whose output 0 is the threshold.

    One of the text's labels falls below it, or all do. For a text with no label, or if one is
    chosen, a label rises above it.
    """

    reads_offsets = False

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self.focus, aim = Span(0, len(target.text)), target.aim
        self._watched = set(aim.watched or labels[1:])
        self._held = split_labels(target.label)
        self._rising = {aim.to_label} if aim.to_label else set() if self._held else self._watched
        threshold = np.arange(len(labels)) == 0
        if self._rising:
            self.supporting, self.opposing = threshold, np.isin(labels, list(self._rising))
        else:
            self.supporting, self.opposing = np.isin(labels, list(self._held)), threshold
        groups = [self.supporting]
        if not (self._rising or aim.drop_all):
            groups = [np.arange(len(labels)) == index for index in np.flatnonzero(self.supporting)]
        allowed = np.array([[group] * 2 for group in groups])
        rivals = np.broadcast_to(self.opposing, allowed.shape)
        self._clauses = Clauses([(0, 0)] * len(groups), allowed, rivals)

    def is_broken(self, prediction: str | None) -> bool:
        found = split_labels(prediction)
        if self._rising:
            return bool(found & self._rising)
        return not found & self._held if self.target.aim.drop_all else not found >= self._held

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        return self._clauses

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str:
        """Here `best` lists the outputs above the threshold."""
        return join_labels(self._watched.intersection(self.labels[index] for index in best))


class LabelSetFilter(GoalFilter):
    can_drop_all = True

    def __init__(self, model: str, labels: Sequence[str], options: GoalOptions) -> None:
        super().__init__(model, labels, options)
        watched = sorted(filter(None, {*self.from_labels, self.spec.to_label}))
        self.spec = replace(self.spec, watched=tuple(watched))
        falls = "all of a text's labels fall" if self.spec.drop_all else "one label falls"
        self.usual_goal = falls + ", or one rises where it has none" * (not self.from_labels)

    def applied(self, target: Target) -> Target | None:
        if (kept := super().applied(target)) and kept.label and (watched := self.spec.watched):
            return replace(kept, label=join_labels(split_labels(kept.label).intersection(watched)))
        return kept

    def labels_in(self, label: str | None) -> set[str]:
        return split_labels(label)


class LabelSetHead(Head):
    goal_filter = LabelSetFilter

    def goal(self, target: Target, labels: tuple[str, ...]) -> Goal:
        return LabelSetGoal(target, labels)

    def best_outputs(self, logits: Any) -> list[list[int]]:
        return [(row > row[0]).nonzero()[:, 0].tolist() for row in logits[:, 0].cpu()]

    def match_asking(
        self, victim: Any, corpus: Corpus, given: Mapping[str, str], labelled: bool = True
    ) -> LabelMatch:
        """Sets of labels have no one order that answers could show."""
        if not labelled:
            return LabelMatch(corpus, {})
        return self.match(corpus, victim.labels, victim.name, given)._replace(by_order=False)
