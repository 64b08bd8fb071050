"""A tagger that is only a function from texts to their entities' spans."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, cast

from scipy.special import logit

from subvert.data.offsets import CODE_POINTS, OTHER_UNITS, Counting, CountingChoice
from subvert.data.span_answers import SpanAnswer
from subvert.data.spans import fit_of, is_span, span_items
from subvert.errors import listing
from subvert.models.victims.function_victim import FunctionVictim, Input
from subvert.records import Score, Target
from subvert.scheduling.scheduler import Search
from subvert.tasks.catalogue import TAGS
from subvert.tasks.goal import Goal
from subvert.tasks.tagging.span_goals import Reading, SpanGoal, span_goal
from subvert.tasks.tagging.tags import OUTSIDE, entity_types

_HIGHEST_SCORE = 1 - 1e-6
_SPANS_WEIGHED = 8  # the last ones of an answer, which a wrong unit shifts the most


def score_of_reading(goal: Goal, reading: Reading) -> Score:
    """Make a margin from a tagger's spans: -1 if the target is broken, else by their score."""
    if goal.is_broken(reading.prediction):
        return Score(-1.0, -1.0)
    margin = float(logit((1 + min(max(reading.score, 0.01), _HIGHEST_SCORE)) / 2))
    return Score(margin, margin)


class FunctionTagger(FunctionVictim):
    head, gives_spans = TAGS, True
    _counting: Counting | None = None  # its offsets' unit; None until the clean answers are in
    _untested: Sequence[Counting] = ()  # other units, which the clean answers did not rule out

    @property
    def level(self) -> str:
        scores = {span.score for spans in self._known.values() for span in spans}
        return "spans with scores" if len(scores) > 1 else "spans, with no scores to guide a search"

    @property
    def _known(self) -> dict[Input, SpanAnswer]:
        """Return the function's answers to the clean texts."""
        return cast(dict[Input, SpanAnswer], self._clean)

    def goal(self, target: Target) -> SpanGoal:
        return span_goal(target, self.labels)

    def spans(self, text: str, target: object = None) -> Search[SpanAnswer]:
        if text in self._known:
            return self._known[text]
        return cast(SpanAnswer, (yield from self._ask([text], target))[0])

    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        text = self.defended(text)
        if text in self._read_once:  # then it is asked to see whether its answers repeat
            spans = cast(SpanAnswer, (yield from self._ask([text], goals[0]))[0])
        else:
            spans = yield from self.spans(text, goals[0])
            self._read_once |= {text} & self._known.keys()
        return [cast(SpanGoal, goal).read(text, spans).prediction for goal in goals]

    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]:
        texts = [self.defended(text) for text in texts]
        answers = cast(list[SpanAnswer], (yield from self._ask(texts, goal)))
        readings = map(cast(SpanGoal, goal).read, texts, answers)
        return [score_of_reading(goal, reading) for reading in readings]

    def _learn(self, expected: Iterable[str]) -> None:
        """Learn its entity types. `expected` are the data's, after the user's mapping."""
        self._read_once: set[str] = set()
        self._learn_counting()
        named = entity_types(self._names) if OUTSIDE in self._names else self._names
        types = {*named, *(span.type for spans in self._known.values() for span in spans)}
        had = set(map(str.casefold, types))
        unseen = sorted(kind for kind in set(expected) if kind.casefold() not in {*had, "o"})
        if unseen and not named:  # leaving them out would hide that it misses them all
            types.update(unseen)
            self.caveats += (
                f"{self.name} never gave {listing(unseen)} on the clean rows, and those entities "
                "count all the same. If it calls a type otherwise, add --map-label "
                "DATA_TYPE=MODEL_TYPE. To leave one out, add --map-label DATA_TYPE=O.",
            )
        self.labels = (OUTSIDE, *(f"{place}-{kind}" for kind in sorted(types) for place in "BI"))

    def _learn_counting(self) -> None:
        """Find the unit of the offsets, and read the clean answers that were kept unread."""
        if self._counting is not None:
            return
        unread = cast(dict[str, Sequence[Any]], dict(self._clean))
        choice = CountingChoice(OTHER_UNITS)
        for text, items in unread.items():
            choice.add(text, len(items), partial(fit_of, items, text, False))
        self._counting = choice.best
        if choice.best is CODE_POINTS:
            self._untested = choice.untested
        else:
            self.caveats += (
                f"The offsets that {self.name} gives were read as {choice.best.description}. As "
                "plain code points, its spans would not fit their words.",
            )
        for text, items in unread.items():
            try:
                self._known[text] = SpanAnswer(items, text, choice.best)
                len(self._known[text])  # reads all of its spans
            except ValueError:  # it will fail again in the row's own search
                del self._known[text]

    def _read(self, given: Input, answer: Any) -> Any:
        items, text = span_items(answer), cast(str, given)
        if items is None or (items and not is_span(items[0])):
            raise ValueError(f"{str(answer)[:40]!r} came back, and not a list of spans")
        if self._counting is None:
            return list(items)
        counting = self._counting
        # An edit may write the first character on which the units differ.
        if rivals := [rival for rival in self._untested if rival.differs_on(text)]:
            choice, last = CountingChoice(rivals), items[-_SPANS_WEIGHED:]
            choice.add(text, len(last), partial(fit_of, last, text, False))
            counting = choice.best
        return SpanAnswer(list(items), text, counting)
