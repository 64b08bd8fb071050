"""A victim that is only a function from texts to labels or scores."""

import math
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, cast

import numpy as np
import torch
from scipy.special import logit

from subvert.data.spans import is_span, span_items
from subvert.errors import InputError, first_line
from subvert.models.card import DEFAULT_THRESHOLD
from subvert.models.function_answers import Answer, read_answer
from subvert.models.margins import Margins
from subvert.models.runtime import Runtime
from subvert.models.victim import Victim
from subvert.records import Access, Score
from subvert.scheduling.deadline import Deadline, NoAnswerInTime, OutOfTime
from subvert.scheduling.scheduler import Operation, Search, Tally
from subvert.tasks.catalogue import ONE_LABEL, with_threshold
from subvert.tasks.goal import CERTAIN, Goal

Input: TypeAlias = str | tuple[str, str]
_Asked: TypeAlias = tuple[Input, object]  # with whatever stands for its target
_TINY = 1e-30
_MOST_FAILURES = 16
_MOST_DEADLINES = 4  # that one call may take, however many targets it serves


class CallsSpent(Exception):
    """The function has been sent as many texts as its owner allows."""


class FunctionVictim(Victim):
    head, is_function = ONE_LABEL, True
    max_seconds: float | None = None  # for each target that a call serves

    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        runtime: Runtime,
        names: Sequence[str] = (),
        threshold: float | None = None,
        max_calls: int | None = None,
        batch_size: int = 32,
    ) -> None:
        """`names` are those of the function's numbered labels, or of its scores in order."""
        self.name = getattr(function, "__name__", type(function).__name__)
        self.fingerprint = uuid.uuid4().hex[:16]  # nothing shows that it is the same as before
        self.runtime, self.tally, self.threshold = runtime, Tally(), threshold
        self.labels, self.access = tuple(names), Access.SCORES
        if threshold is not None and len(names) > 1:  # so that the data's columns can be told
            self.head, self.labels = with_threshold(self.labels)
        self.max_calls = max_calls
        self._function, self._names = function, tuple(names)
        self._outputs: tuple[str, ...] = ()
        self._clean: dict[Input, Answer] = {}
        self._too_slow: set[Input] = set()  # clean texts, which need not be waited for again
        self.unusable_answers: set[str] = set()
        self._failures = 0  # of single texts, in a row
        self._answered: Input | None = None  # a text that it has answered
        self._fatal: Exception | None = None
        self._gives_spans = False
        share = max(1, runtime.limits.tokens // batch_size)
        self._operation = Operation(self._send, lambda _: share, self.tally)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "given_labels": list(self._names)}

    def learn_labels(self, inputs: Iterable[Input], expected: Iterable[str]) -> None:
        """Learn its labels and access from its answers to the clean texts, which are kept.

        `expected` are the data's labels. A function that gives only labels may not show them all.
        """
        self._ask_clean(inputs)
        self._learn(expected)

    def _ask_clean(self, inputs: Iterable[Input]) -> None:
        def ask(text: Input) -> Search[None]:
            with suppress(Exception):  # it will fail again in the row's own search
                try:
                    (self._clean[text],) = yield from self._ask([text], text)
                except NoAnswerInTime:
                    self._too_slow.add(text)

        list(self.runtime.scheduler().run(map(ask, dict.fromkeys(inputs))))

    def _learn(self, expected: Iterable[str]) -> None:
        if self._gives_spans and not self._clean:
            raise InputError(
                f"{self.name} gives spans, so it needs rows with spans, or with tokens and tags."
            )
        scored = [answer for answer in self._clean.values() if isinstance(answer, dict)]
        if scored:
            self._outputs = tuple(dict.fromkeys(name for answer in scored for name in answer))
            if len(self._outputs) == 1 and self.threshold is None:
                self.threshold = DEFAULT_THRESHOLD
            plain = self.threshold is None
            self.head, self.labels = (
                (ONE_LABEL, self._outputs) if plain else with_threshold(self._outputs)
            )
            if len(self._outputs) == 1 and len(self._names) == 2:
                self.labels = self._names
            return
        if self._clean and self.threshold is not None:
            raise InputError(f"{self.name} gives labels and no scores, so it takes no threshold.")
        self.access = Access.LABELS if self._clean else Access.SCORES
        known = {name.casefold(): name for name in (*self._names, *map(str, self._clean.values()))}
        unseen = {name.casefold(): name for name in expected}
        if not known or known.keys() & unseen.keys():
            known = known | unseen | known
        self.labels = tuple(known.values() if self._names else sorted(known.values()))
        # A clean row's answer may be an error message too, so the data and the user come first.
        vouched = [label for label in self.labels if label.casefold() in unseen]
        self.true_labels = self._names or tuple(vouched) or self.labels

    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        given = self.model_input(goals[0], self.defended(text))
        said = self._clean.pop(given, None) or (yield from self._ask([given], goals[0]))[0]
        return [
            said if isinstance(said, str) else self._prediction(g, self._logits(said))
            for g in goals
        ]

    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]:
        inputs = [self.model_input(goal, self.defended(text)) for text in texts]
        answers = yield from self._ask(inputs, goal)
        margins = Margins([goal.clauses(goal.target.text, ())], torch.device("cpu"))

        def score(answer: Answer) -> Score:
            if isinstance(answer, str):
                if goal.is_broken(answer):
                    return Score(-1, -1)
                if answer in self.true_labels or answer == goal.target.label:
                    return Score(1, 1)
                self.unusable_answers.add(answer)  # on the way to a chosen label
                return Score(CERTAIN, CERTAIN)
            values = self._logits(answer)
            logits = torch.from_numpy(values)[None, None]  # (1, 1, labels)
            # On a tie the first output wins, which may be another label.
            tie = -_TINY if goal.is_broken(self._prediction(goal, values)) else _TINY
            return Score(margins(logits).item() or tie, margins.log_odds(logits).item())

        return list(map(score, answers))

    def _prediction(self, goal: Goal, logits: np.ndarray) -> str | None:
        (best,) = self.head.best_outputs(torch.from_numpy(logits)[None, None])
        return goal.prediction(goal.target.text, (), best)

    def _logits(self, answer: Mapping[str, float]) -> np.ndarray:
        """(labels,). Scores from 0 to 1 are read as probabilities, which changes no verdict."""
        values = np.array([answer[name] for name in self._outputs])
        if self.threshold is not None:
            values = np.array([self.threshold, *values])
        if values.min() < 0 or values.max() > 1:
            return values
        if self.threshold is None:
            return np.log(values + _TINY)
        return logit(values).clip(math.log(_TINY), -math.log(_TINY))

    def _ask(self, inputs: Sequence[Input], target: object) -> Search[list[Answer]]:
        if self._too_slow.isdisjoint(inputs):
            answers = yield from self._operation([(given, target) for given in inputs])
            if None not in answers:
                return cast(list[Answer], answers)
        raise NoAnswerInTime(f"no answer within {self.max_seconds:g} seconds a target")

    def _send(self, asked: Sequence[_Asked]) -> Sequence[Answer | None]:
        """None for each if time ran out: an error would have the batch halved, and sent again."""
        if self._fatal is not None:
            raise self._fatal.with_traceback(None)
        targets = len({id(target) for _, target in asked})
        try:
            return self._call_in_time([given for given, _ in asked], targets)
        except NoAnswerInTime as error:
            self._count_failures(len(asked), error)
            return [None] * len(asked)
        except Exception as error:
            self._count_failures(len(asked) == 1, error)
            raise

    def _count_failures(self, count: int, error: Exception) -> None:
        """After many, a text that it once answered tells a dead function from hard texts."""
        self._failures += count
        if self._failures >= _MOST_FAILURES and self._answered is not None:
            with suppress(Exception):
                self._call_in_time([self._answered], 1)
        if self._failures >= _MOST_FAILURES:
            self._fatal = error

    def _call_in_time(self, inputs: Sequence[Input], targets: int) -> list[Answer]:
        seconds = self.max_seconds and self.max_seconds * min(targets, _MOST_DEADLINES)
        try:
            with Deadline(seconds).running():
                answers = self._call(inputs)
        except OutOfTime:
            raise NoAnswerInTime(f"no answer within {seconds:g} seconds") from None
        self._failures, self._answered = 0, inputs[0]
        return answers

    def _call(self, inputs: Sequence[Input]) -> list[Answer]:
        if self.max_calls is not None and self.tally.forward + len(inputs) > self.max_calls:
            raise CallsSpent(f"the cap of {self.max_calls} calls is spent")
        self.tally.forward += len(inputs)
        answers = self._function(list(inputs))
        if isinstance(answers, str | bytes | Mapping):
            raise TypeError(
                f"a {type(answers).__name__} came back, and not an answer for each text"
            )
        answers = answers.to_dict("records") if hasattr(answers, "columns") else list(answers)
        if len(answers) != len(inputs):
            raise ValueError(f"{len(answers)} answers came back for {len(inputs)} texts")
        try:
            return list(map(self._read, inputs, answers))
        except (TypeError, KeyError, IndexError) as error:
            raise ValueError(f"an answer is no label or scores: {first_line(error)}") from error

    def _read(self, given: Input, answer: Any) -> Any:
        if (items := span_items(answer)) and is_span(items[0]):
            self._gives_spans = True
            raise ValueError("spans came back, and not a label or scores")
        return self._spelt(read_answer(answer, self._names, self.threshold))

    def _spelt(self, answer: Answer) -> Answer:
        """A label as it is known already, in whatever letter case it comes."""
        if not isinstance(answer, str):
            return answer
        known = [label for label in self.labels if label.casefold() == answer.casefold()]
        if not known and (self._outputs or (self._names and self.access is Access.LABELS)):
            raise ValueError(f"the answer {answer[:60]!r} is none of the labels")
        return answer if answer in known else next(iter(known), answer)
