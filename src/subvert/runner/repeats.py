"""Whether a victim gives the same answer to the same text. No verdict holds if it does not."""

from subvert.models.victim import Victim
from subvert.scheduling.scheduler import Search
from subvert.tasks.goal import Goal

_VOTES, _NEEDED = 15, 13  # a true answer at 3% noise gets them 99% of the time, a coin 0.4%


class AnswerChanged(Exception):
    def __init__(self) -> None:
        super().__init__("the victim gave two answers to the same text")


class RepeatCheck:
    """For one victim, over all its targets. Only a function is sent texts just for this."""

    def __init__(self, victim: Victim) -> None:
        self._victim = victim

    def changed(self) -> AnswerChanged:
        self._victim.answers_repeat = False
        return AnswerChanged()

    def of_survivor(self, goal: Goal, queries_left: float) -> Search[None]:
        if self._spare(queries_left) and (yield from self._broken(goal, goal.target.text)):
            raise self.changed()

    def of_success(self, goal: Goal, text: str, queries_left: float) -> Search[None]:
        """Chance may have made the flip, or the right answer to the clean text."""
        victim, spare = self._victim, self._spare(queries_left)
        if not victim.is_function:
            return
        expected = {text: True, goal.target.text: False}
        for asked, broken in list(expected.items())[: int(min(2, spare))]:
            if broken != (yield from self._broken(goal, asked)):
                victim.answers_repeat = False
        if victim.answers_repeat:
            return
        if spare < 2 + 2 * _VOTES:
            raise self.changed()
        for asked, broken in expected.items():
            agreeing = 0
            for _ in range(_VOTES):
                agreeing += broken == (yield from self._broken(goal, asked))
            if agreeing < _NEEDED:
                raise self.changed()

    def _spare(self, queries_left: float) -> float:
        """A cap on queries may stand for money, so these checks use only what the search left."""
        return queries_left if self._victim.is_function else 0

    def _broken(self, goal: Goal, text: str) -> Search[bool]:
        return goal.is_broken((yield from self._victim.answer(goal, text)))
