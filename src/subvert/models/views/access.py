"""What an attack sees of a model: one class for each level of access.

A view belongs to one target. It counts queries, holds the budget, and gives no answer for a
text that could not count as a success.
"""

import sys
from collections.abc import Iterable, Sequence
from math import inf
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from subvert.models.fast_loop.splices import Group, Splices
from subvert.models.fast_loop.traces import Trace
from subvert.models.inputs.subwords import Encoding
from subvert.models.victims.classifier import Classifier, Question, Saliency
from subvert.models.victims.victim import Victim
from subvert.models.views.evidence import Evidence, text_key
from subvert.records import Access, Cost, Score
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget
from subvert.tasks.goal import Goal
from subvert.text import edit_distance, edits_between, share_of_words_changed, splits_an_emoji

EDIT_CAP = "the cap on edits"
_MEANING_CHECK = "the meaning check"
_MAX_REFUSALS = 1000
_SPLICES_PER_GROUP = 32  # each group gets a copy of its trace, and is padded to the batch's largest


class BudgetSpent(Exception):
    """Raised in a search that asks for more once its queries are used up."""


class Constraint(Protocol):
    """A further test that a success must pass, such as the meaning check."""

    def rules_out(self, original: str, text: str) -> bool:
        """Apply the part of the test that needs no model, before a query is spent."""

    def keeps(self, original: str, texts: Sequence[str]) -> Search[list[bool]]:
        """Apply the whole test to texts that fool the victim."""


class LabelView:
    def __init__(
        self,
        model: Victim,
        goal: Goal,
        budget: Budget,
        cost: Cost,
        constraint: Constraint | None = None,
        evidence: Evidence | None = None,
    ) -> None:
        self._model, self._goal, self._budget, self._cost = model, goal, budget, cost
        self._constraint = constraint
        self._known: dict[bytes, Score] = {}
        self._refusals = 0
        self._evidence = evidence or Evidence(goal.target.text)

    @property
    def max_edits(self) -> float:
        return inf if self._budget.max_edits is None else self._budget.max_edits

    @property
    def queries_left(self) -> float:
        most = self._budget.max_queries
        return inf if most is None else most - self._cost.queries

    @property
    def has_constraint(self) -> bool:
        """Tell whether a text that fools the victim may still not count as a success."""
        return self._constraint is not None

    def permits(self, text: str) -> bool:
        """Tell whether the edit budget, the task's rules and any constraint allow the text."""
        if rule := self._rule_against(text):
            self._evidence.refusals[rule] += 1
        return rule is None

    def reading_key(self, text: str) -> bytes:
        """Give a key that two texts share if the model's defence turns them into the same."""
        return text_key(self._model.defended(text))

    def fooling(self, texts: Iterable[str]) -> Search[list[str]]:
        """Return the texts that break the target, in the order given."""
        scores = yield from self._try(texts)
        return [text for text, score in scores.items() if score.margin < 0]

    def _rule_against(self, text: str) -> str | None:
        most, original = self.max_edits, self._goal.target.text
        if most < sys.maxsize and edit_distance(original, text, most) > most:
            return EDIT_CAP
        share = self._budget.max_words_changed
        if share and share_of_words_changed(original, edits_between(original, text)) > share:
            return "the cap on words changed"
        if not self._goal.admits_text(text) or splits_an_emoji(original, text):
            return "the rule that tokens and emoji stay whole"
        if self._constraint and self._constraint.rules_out(original, text):
            return _MEANING_CHECK
        return None

    def _try(self, texts: Iterable[str]) -> Search[dict[str, Score]]:
        scores = yield from self._ask(filter(self.permits, texts))
        if self._constraint is not None:
            flips = [text for text, score in scores.items() if score.margin < 0]
            verdicts = yield from self._constraint.keeps(self._goal.target.text, flips)
            for text, kept in zip(flips, verdicts, strict=True):
                if not kept:
                    del scores[text]
                    self._evidence.refusals[_MEANING_CHECK] += 1
        self._evidence.add({text: score.margin for text, score in scores.items()})
        return scores

    def _ask(self, texts: Iterable[str]) -> Search[dict[str, Score]]:
        asked = list(dict.fromkeys(texts))
        if asked and not self.queries_left:
            self._refusals += 1
            if self._refusals > _MAX_REFUSALS:
                raise PermissionError("the attack went on asking after its query budget was spent")
            raise BudgetSpent
        asked = asked[: int(min(len(asked), self.queries_left))]
        self._cost.queries += len(asked)
        # A defence reads many texts alike, and the model is asked about each reading once.
        keys = {text: self.reading_key(text) for text in asked}
        new = {key: text for text, key in keys.items() if key not in self._known}
        scores = yield from self._model.scores(self._goal, list(new.values()))
        self._known.update(zip(new, scores, strict=True))
        if (original := self._goal.target.text) in keys and self._known[keys[original]].margin < 0:
            self._evidence.original_flipped = True
        return {text: self._known[keys[text]] for text in asked}


class ScoreView(LabelView):
    def scores(self, texts: Iterable[str]) -> Search[dict[str, Score]]:
        """Score the texts. Any that is not permitted, or beyond the query budget, is left out."""
        return (yield from self._try(texts))

    def margins(self, texts: Iterable[str]) -> Search[dict[str, float]]:
        """Give just the margins: the true label's lead in logits, negative if it is broken."""
        return {text: score.margin for text, score in (yield from self._try(texts)).items()}

    def probes(self, texts: Iterable[str]) -> Search[dict[str, Score]]:
        """Score texts that only rank words. Each is a query, but may exceed the edit budget."""
        return (yield from self._ask(filter(self._goal.admits_text, texts)))


class GradientView(ScoreView):
    _model: Classifier

    @property
    def goal(self) -> Goal:
        return self._goal

    def encoding(self, text: str) -> Encoding:
        return self._model.as_read(self._goal, text)

    def saliency(self, text: str) -> Search[tuple[Encoding, NDArray[np.floating]]]:
        """Give the text's pieces, and the norm of the margin's gradient at each.

        A defence has no gradient, so the gradient is that of the model behind it.
        """
        encoding = self._model.window(self._goal, text)
        return encoding, (yield from self._saliency(text, encoding, traced=False)).norms

    def gradients(self, text: str, traced: bool = False) -> Search[tuple[Encoding, Saliency]]:
        """Pass the text forward and back. If `traced`, also keep what `estimates` needs."""
        encoding = self.encoding(text)
        return encoding, (yield from self._saliency(text, encoding, traced))

    def _saliency(self, text: str, encoding: Encoding, traced: bool) -> Search[Saliency]:
        operation = self._model.trace if traced else self._model.saliency
        (saliency,) = yield from operation([Question.about(self._goal, text, encoding)])
        is_sure = saliency.score.margin > 0 and not self._model.is_in_doubt(saliency.score)
        if is_sure and not self._model.defence:  # a flip is only believed from `_ask`
            self._known.setdefault(text_key(text), saliency.score)
        return saliency

    def estimates(
        self, trace: Trace, splices: Splices, neighbours: int = 0
    ) -> Search[NDArray[np.floating]]:
        """Estimate the margin after each splice. That counts as neither a query nor evidence.

        It is finer with some `neighbours`, the tokens on each side that are computed again.
        """
        order = np.argsort(splices.counts, kind="stable")  # so that a group needs little padding
        groups = [
            Group(trace, splices.take(order[start : start + _SPLICES_PER_GROUP]), neighbours)
            for start in range(0, len(order), _SPLICES_PER_GROUP)
        ]
        margins = np.empty(len(order))
        margins[order] = np.concatenate([np.empty(0), *(yield from self._model.estimate(groups))])
        return margins


VIEWS = {Access.LABELS: LabelView, Access.SCORES: ScoreView, Access.GRADIENTS: GradientView}
