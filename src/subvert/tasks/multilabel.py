"""Models that give a text any number of labels.

subvert puts one more output before the model's own: NO_LABEL, whose logit is the threshold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from subvert.data.corpus import Corpus
from subvert.errors import listing
from subvert.records import NO_LABEL, Span, Target, join_labels, split_labels
from subvert.tasks.asked_model import AskedModel
from subvert.tasks.classification import Head, LabelMatch
from subvert.tasks.goal import Clauses, Goal, Offsets
from subvert.tasks.goal_scope import GoalOptions, GoalScope
from subvert.tasks.labels import are_vectors, find_label


class LabelSetGoal(Goal):
    """The goal against a multi-label model, whose output 0 is the threshold.

    A target is broken when one of its labels falls below the threshold, or when all do. If it has
    no label, or if the user chose one, it is broken when a label rises to the threshold.
    """

    reads_offsets = False

    def __init__(self, target: Target, labels: tuple[str, ...]) -> None:
        super().__init__(target, labels)
        self.focus, aim = Span(0, len(target.text)), target.aim
        # The label that the user aims at is judged even if the data never mentions it.
        unrated = set(target.unrated) - {aim.to_label}
        self._watched = set(aim.watched or labels[1:]) - unrated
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
        predicted = split_labels(prediction)
        if self._rising:
            return bool(predicted & self._rising)
        if self.target.aim.drop_all:
            return predicted.isdisjoint(self._held)
        return not predicted.issuperset(self._held)

    def clauses(self, text: str, offsets: Offsets) -> Clauses:
        return self._clauses

    def prediction(self, text: str, offsets: Offsets, best: Sequence[int]) -> str:
        """Join the judged labels among `best`, the outputs that reach the threshold."""
        return join_labels(self._watched.intersection(self.labels[index] for index in best))


class LabelSetScope(GoalScope):
    can_drop_all = True

    def __init__(self, model: str, labels: Sequence[str], options: GoalOptions) -> None:
        super().__init__(model, labels, options)
        watched = sorted(filter(None, {*self.from_labels, self.spec.to_label}))
        self.spec = replace(self.spec, watched=tuple(watched))
        falls = "all of a text's labels fall" if self.spec.drop_all else "one label falls"
        self.usual_goal = falls if self.from_labels else f"{falls}, or one rises where it has none"

    def applied(self, target: Target) -> Target | None:
        if (kept := super().applied(target)) and kept.label and (watched := self.spec.watched):
            return replace(kept, label=join_labels(split_labels(kept.label).intersection(watched)))
        return kept

    def labels_in(self, label: str | None) -> set[str]:
        return split_labels(label)


class LabelSetHead(Head):
    goal_scope = LabelSetScope
    gives_sets = True

    def goal(self, target: Target, labels: tuple[str, ...]) -> Goal:
        return LabelSetGoal(target, labels)

    def label_columns(self, labels: Sequence[str]) -> Sequence[str]:
        return labels[1:]

    def match(
        self, corpus: Corpus, labels: Sequence[str], model: str, given: Mapping[str, str]
    ) -> LabelMatch:
        """Match the labels, and mark the outputs that the data never mentions as unrated."""
        match, outputs = super().match(corpus, labels, model, given), labels[1:]
        mentioned = set().union(*map(split_labels, match.mapping.values()))
        mentioned.update(filter(None, (find_label(n, outputs) for n in corpus.declared_labels)))
        unrated = tuple(label for label in outputs if label not in mentioned)
        # Every output is rated if all rows are harmless, or if each row has a 0 or 1 for each.
        if not (mentioned and unrated) or (
            match.mapping.keys() - {NO_LABEL} and are_vectors(match.mapping, outputs)
        ):
            return match
        rows = [replace(e, unrated=e.unrated + unrated) for e in match.corpus.examples]
        note = f"The data never mentions {listing(unrated)}, so those outputs are not judged."
        caveats = (*match.corpus.caveats, note)
        return match._replace(corpus=replace(match.corpus, examples=rows, caveats=caveats))

    def best_outputs(self, logits: Any) -> list[list[int]]:
        return [(row > row[0]).nonzero()[:, 0].tolist() for row in logits[:, 0].cpu()]

    def match_with_answers(
        self, victim: AskedModel, corpus: Corpus, given: Mapping[str, str], labelled: bool = True
    ) -> LabelMatch:
        """Match by the labels alone, since answers cannot show the order of sets of labels."""
        if not labelled:
            return LabelMatch(corpus, {})
        return self.match(corpus, victim.labels, victim.name, given)._replace(by_order=False)
