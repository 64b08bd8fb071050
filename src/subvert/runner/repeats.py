"""Check that a victim gives the same answer to the same text, which every verdict relies on."""

from subvert.models.victims.victim import Victim
from subvert.scheduling.scheduler import Search
from subvert.tasks.goal import Goal

# Once a victim is known to be noisy, 13 of 15 repeated answers must agree. An answer that is wrong
# 3% of the time passes that test 99% of the time, and a coin toss 0.4% of the time.
_VOTES, _NEEDED = 15, 13


class AnswerChanged(Exception):
    def __init__(self) -> None:
        super().__init__("the victim gave two answers to the same text")


class RepeatCheck:
    """Watches one victim, over all its targets, for answers that change.

    Extra texts are sent only to a function, never to a network.
    """

    def __init__(self, victim: Victim) -> None:
        self._victim = victim

    def changed(self) -> AnswerChanged:
        """Mark the victim's answers as unrepeatable, and return the exception to raise."""
        self._victim.answers_repeat = False
        return AnswerChanged()

    def check_survivor(self, goal: Goal, queries_left: float) -> Search[None]:
        """Ask about a survivor's clean text again. Raise AnswerChanged if it is now wrong."""
        if self._spare(queries_left) and (yield from self._broken(goal, goal.target.text)):
            raise self.changed()

    def check_success(self, goal: Goal, text: str, queries_left: float) -> Search[None]:
        """Ask again about a success and its clean text, since either answer may be chance.

        If the victim has ever changed an answer, both must be confirmed by a vote. Raises
        AnswerChanged if the vote fails, or if too few queries are left to hold it.
        """
        victim, spare = self._victim, self._spare(queries_left)
        if not victim.may_vary:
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
        """Count the queries that these checks may use.

        A cap on queries may be there to limit spending, so they use only what the search left.
        """
        return queries_left if self._victim.may_vary else 0

    def _broken(self, goal: Goal, text: str) -> Search[bool]:
        return goal.is_broken((yield from self._victim.answer(goal, text)))
