"""What an attack sees of a model: one class for each level of access.

A view belongs to one target. It counts queries, holds the budget, and never asks the model
about a text that could not count as a success.
"""

from collections.abc import Iterable
from hashlib import blake2b
from math import inf

import numpy as np
from numpy.typing import NDArray

from subvert.batching import Search
from subvert.goals import Goal
from subvert.models.classifier import Classifier, Question
from subvert.models.subwords import Encoding
from subvert.records import Access, Cost
from subvert.settings.run import Budget
from subvert.text import edit_distance


class BudgetSpent(Exception):
    """Raised in a search that asks for more once its queries are used up."""


class LabelView:
    def __init__(self, model: Classifier, goal: Goal, budget: Budget, cost: Cost) -> None:
        self._model, self._goal, self._budget, self._cost = model, goal, budget, cost
        self._known: dict[bytes, float] = {}  # by digest: long texts would fill the memory

    @property
    def max_edits(self) -> float:
        return inf if self._budget.max_edits is None else self._budget.max_edits

    @property
    def queries_left(self) -> float:
        most = self._budget.max_queries
        return inf if most is None else most - self._cost.queries

    def permits(self, text: str) -> bool:
        """Whether the text is within the edit budget and the task's rules."""
        most = self.max_edits
        within = most == inf or edit_distance(self._goal.target.text, text) <= most
        return within and self._goal.admits_text(text)

    def fooling(self, texts: Iterable[str]) -> Search[list[str]]:
        """Those of the texts that break the target, in the order given."""
        margins = yield from self._ask(texts)
        return [text for text, margin in margins.items() if margin < 0]

    def _ask(self, texts: Iterable[str]) -> Search[dict[str, float]]:
        asked = [text for text in dict.fromkeys(texts) if self.permits(text)]
        if asked and not self.queries_left:
            raise BudgetSpent
        asked = asked[: int(min(len(asked), self.queries_left))]
        self._cost.queries += len(asked)
        keys = {text: _key(text) for text in asked}
        model, new = self._model, [text for text in asked if keys[text] not in self._known]
        questions = [
            Question.about(self._goal, text, encoding)
            for text, encoding in zip(new, model.encode(self._goal, new), strict=True)
        ]
        margins = yield from model.score(questions)
        if model.runtime.dtype != model.runtime.exact_dtype:
            # A search must not stop on a flip that only rounding made.
            flips = [index for index, margin in enumerate(margins) if margin < 0]
            exact = yield from model.score_exactly([questions[index] for index in flips])
            for index, margin in zip(flips, exact, strict=True):
                margins[index] = margin
        self._known.update(zip(map(keys.__getitem__, new), margins, strict=True))
        return {text: self._known[keys[text]] for text in asked}


class ScoreView(LabelView):
    def margins(self, texts: Iterable[str]) -> Search[dict[str, float]]:
        """The true label's lead in logits, by text; negative where the target is broken.

        Texts that are not permitted, or that the query budget does not reach, are left out.
        """
        return (yield from self._ask(texts))


class GradientView(ScoreView):
    @property
    def goal(self) -> Goal:
        return self._goal

    def saliency(self, text: str) -> Search[tuple[Encoding, NDArray[np.floating]]]:
        """The text's pieces, and the norm of the margin's gradient at each."""
        (encoding,) = self._model.encode(self._goal, [text])
        question = Question.about(self._goal, text, encoding)
        ((margin, norms),) = yield from self._model.saliency([question])
        if margin > 0:  # a flip is only believed from `_ask`
            self._known.setdefault(_key(text), margin)
        return encoding, norms


def _key(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


VIEWS = {Access.LABELS: LabelView, Access.SCORES: ScoreView, Access.GRADIENTS: GradientView}
