"""A victim that is only a function from texts to labels or scores."""

import time
import uuid
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, cast

import numpy as np
import torch

from subvert.data.spans import is_span, span_items
from subvert.errors import InputError, first_line, listing
from subvert.models.decision import (
    TINY,
    DecisionFunction,
    Scale,
    decide_among_classes,
    refuse_for_tagger,
)
from subvert.models.hardware.runtime import Runtime
from subvert.models.margins import Margins
from subvert.models.victims.function_answers import Answer, as_class_id, read_answer
from subvert.models.victims.function_scores import (
    are_class_ids,
    decision_for_scores,
    output_names,
)
from subvert.models.victims.victim import Victim
from subvert.records import NO_LABEL, Access, Score
from subvert.scheduling.deadline import Deadline, NoAnswerInTime, OutOfTime
from subvert.scheduling.scheduler import Operation, Search, Tally
from subvert.storage.metadata import ModelRecord
from subvert.tasks.catalogue import LABEL_SET, ONE_LABEL
from subvert.tasks.flagging import NO_RULE, DecisionRule, FlagHead
from subvert.tasks.goal import CERTAIN, Goal
from subvert.tasks.labels import means_harmless

Input: TypeAlias = str | tuple[str, str]
_Asked: TypeAlias = tuple[Input, object]  # an input, and any object that identifies its target
_MAX_FAILURES = 16
_MAX_DEADLINES = 4  # a call gets at most this many targets' time, however many it serves
_FAST_SECONDS = 2e-3  # for each text
# A call counts as local if it takes at most five times its processor time, plus a millisecond.
_MAX_WALL_TIME_RATIO, _CLOCK_SLACK = 5, 1e-3


class CallsSpent(Exception):
    """The function has been sent as many texts as its owner allows."""


class FunctionVictim(Victim):
    head, passes_per_query = ONE_LABEL, 1
    is_metered = may_vary = answers_every_text = learns_labels = True
    max_seconds: float | None = None  # for each target that a call serves

    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        runtime: Runtime,
        names: Sequence[str] = (),
        rule: DecisionRule = NO_RULE,
        max_calls: int | None = None,
        batch_size: int = 32,
    ) -> None:
        """`names` are those of the function's numbered labels, or of its scores in order."""
        self.name = getattr(function, "__name__", type(function).__name__)
        self.fingerprint = uuid.uuid4().hex[:16]  # nothing shows that it is the same as before
        self.runtime, self.tally, self._rule = runtime, Tally(), rule
        self.labels, self.access = tuple(names), Access.SCORES
        # Until it has answered, its head only tells which columns of the data hold labels.
        if self.head.per_token:
            refuse_for_tagger(self.name, rule)
        elif rule.positive is not None:
            self.head = FlagHead(self.labels, rule.positive, f"not {rule.positive}", False)
        elif rule.threshold is not None and len(names) > 1:
            self.head, self.labels = LABEL_SET, (NO_LABEL, *names)
        self.max_calls = max_calls
        self._function, self._names = function, tuple(names)
        self._outputs: tuple[str, ...] = ()
        self._classes: tuple[str, ...] = ()  # the labels that it answers with, once they are known
        self._ids_are_floats = False
        self._clean: dict[Input, Answer] = {}
        self._too_slow: set[Input] = set()  # clean texts, which need not be waited for again
        self.unusable_answers: set[str] = set()
        self._calls = self._cheap_calls = 0
        self._failures = 0  # single texts that have failed in a row
        self._answered: Input | None = None  # a text that it has answered
        self._fatal: Exception | None = None
        self._gives_spans = False
        share = max(1, runtime.limits.tokens // batch_size)
        self._operation = Operation(self._send, lambda _: share, self.tally)

    def describe(self) -> ModelRecord:
        return super().describe().changed(given_labels=list(self._names))

    def is_own_failure(self, error: Exception) -> bool:
        """Blame it for any error. Even a shortage may be on another host that it calls."""
        return True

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
        expected = list(expected)
        scored = [answer for answer in self._clean.values() if isinstance(answer, dict)]
        if self._rule.threshold is None and are_class_ids(scored, self._names, expected):
            self._ids_are_floats = True
            self._clean = {text: self._as_label(answer) for text, answer in self._clean.items()}
        elif scored:
            self._learn_scores(scored)
            return
        self._learn_classes(expected)

    def _learn_scores(self, scored: Sequence[Mapping[str, float]]) -> None:
        if self._rule.is_open and self.decision is not None:  # keep the threshold that was chosen
            return
        self._outputs = self._classes = output_names(scored)
        decision, caveats = decision_for_scores(self.name, scored, self._names, self._rule)
        self.caveats += caveats
        self._set_decision(decision)

    def _learn_classes(self, expected: Sequence[str]) -> None:
        if self._clean and self._rule.threshold is not None:
            raise InputError(f"{self.name} gives labels and no scores, so it takes no threshold.")
        self.access = Access.LABELS if self._clean else Access.SCORES
        known = {name.casefold(): name for name in (*self._names, *map(str, self._clean.values()))}
        unseen = {name.casefold(): name for name in expected}
        if not known or known.keys() & unseen.keys() or self._rule.positive is not None:
            known = known | unseen | known
        self._classes = tuple(known.values() if self._names else sorted(known.values()))
        if self._rule.positive is not None and self._clean:
            self._set_decision(
                decide_among_classes(self.name, self._classes, Scale.RAW, self._rule)
            )
            self.true_labels = self.labels
            self._check_other_answers(unseen)
            return
        self._set_decision(None)
        # A clean row's answer may be an error message too, so the data and the user come first.
        vouched = [label for label in self.labels if label.casefold() in unseen]
        self.true_labels = self._names or tuple(vouched) or self.labels

    def _check_other_answers(self, in_data: Container[str]) -> None:
        """Check that an answer which the data lacks is not a synonym of the positive label."""
        answers = set(map(str, self._clean.values()))
        strange = sorted(
            answer
            for answer in answers
            if not (self._names or answer.casefold() in in_data or means_harmless(answer))
            and answer != self.positive
        )
        is_replay = f"not {self.positive}".casefold() in in_data  # its labels were checked before
        if strange and self.positive not in answers and not is_replay:
            raise InputError(
                f"{self.name} answers {listing(strange)}, and never {self.positive!r}. Name all "
                "its labels with --label, and give its own name for the flagged one as --positive."
            )
        if strange and in_data:
            self.caveats += (
                f"{self.name} answers {listing(strange)}, which the data lacks. That counts as "
                "not flagged.",
            )

    def _set_decision(self, decision: DecisionFunction | None) -> None:
        self.decision = decision
        self.head = decision.head if decision else ONE_LABEL
        self.labels = decision.labels if decision else self._classes

    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        given = self.model_input(goals[0], self.defended(text))
        answer = self._clean.pop(given, None) or (yield from self._ask([given], goals[0]))[0]
        if isinstance(answer, str):
            return [self._flagged_or_not(answer)] * len(goals)
        return [self._prediction(goal, answer) for goal in goals]

    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]:
        inputs = [self.model_input(goal, self.defended(text)) for text in texts]
        answers = yield from self._ask(inputs, goal)
        scored = [answer for answer in answers if not isinstance(answer, str)]
        numbers = iter(self._scores_of(goal, scored) if scored else ())
        labels = {answer for answer in answers if isinstance(answer, str)}
        by_label = {label: self._score_of_label(goal, label) for label in labels}
        return [by_label[each] if isinstance(each, str) else next(numbers) for each in answers]

    def _score_of_label(self, goal: Goal, answer: str) -> Score:
        label = self._flagged_or_not(answer)
        if goal.is_broken(label):
            return Score(-1, -1)
        if label in self.true_labels or label == goal.target.label:
            return Score(1, 1)
        self.unusable_answers.add(label)  # on the way to a chosen label
        return Score(CERTAIN, CERTAIN)

    def _scores_of(self, goal: Goal, answers: Sequence[Mapping[str, float]]) -> list[Score]:
        read = Margins([goal.clauses(goal.target.text, ())], torch.device("cpu"))
        logits = self._logits(answers)
        margins = read(logits).tolist()
        # The only rival is all the rivals together. That spares a cheap function much of its time.
        log_odds = margins.copy() if logits.shape[-1] == 2 else read.log_odds(logits).tolist()
        for row in np.flatnonzero(np.equal(margins, 0)).tolist():  # the first output wins a tie
            margins[row] = -TINY if goal.is_broken(self._prediction(goal, answers[row])) else TINY
        return list(map(Score, margins, log_odds))

    def _prediction(self, goal: Goal, answer: Mapping[str, float]) -> str | None:
        (best,) = self.head.best_outputs(self._logits([answer]))
        return goal.prediction(goal.target.text, (), best)

    def _flagged_or_not(self, label: str) -> str:
        """Merge the classes that are not the positive one. An unknown answer stays as it is."""
        if isinstance(self.head, FlagHead) and label in self._classes and label != self.positive:
            return self.head.negative
        return label

    def _logits(self, answers: Sequence[Mapping[str, float]]) -> torch.Tensor:
        """Turn each answer's scores into a logit for each label: (answers, 1, labels)."""
        values = np.array([[answer[name] for name in self._outputs] for answer in answers])
        if self.decision is not None:
            return self.decision.logits(torch.from_numpy(values))[:, None]
        are_probabilities = ((values >= 0) & (values <= 1)).all(1)
        values[are_probabilities] = np.log(values[are_probabilities] + TINY)
        return torch.from_numpy(values)[:, None]

    def _ask(self, inputs: Sequence[Input], target: object) -> Search[list[Answer]]:
        if self._too_slow.isdisjoint(inputs):
            answers = yield from self._operation([(given, target) for given in inputs])
            if None not in answers:
                return cast(list[Answer], answers)
        raise NoAnswerInTime(f"no answer within {self.max_seconds:g} seconds per target")

    def _send(self, asked: Sequence[_Asked]) -> Sequence[Answer | None]:
        """Call the function. A timeout gives None for each text, since an error is retried."""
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
        """Count failures. After many, resend an answered text to see if the function is dead."""
        self._failures += count
        if self._failures >= _MAX_FAILURES and self._answered is not None:
            with suppress(Exception):
                self._call_in_time([self._answered], 1)
        if self._failures >= _MAX_FAILURES:
            self._fatal = error

    def _call_in_time(self, inputs: Sequence[Input], targets: int) -> list[Answer]:
        seconds = self.max_seconds and self.max_seconds * min(targets, _MAX_DEADLINES)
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
        started, worked = time.perf_counter(), time.process_time()
        answers = self._function(list(inputs))
        self._time_call(len(inputs), time.perf_counter() - started, time.process_time() - worked)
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
            raise ValueError(f"an answer is not a label or scores: {first_line(error)}") from error

    def _time_call(self, texts: int, seconds: float, processor_seconds: float) -> None:
        is_local = seconds < _MAX_WALL_TIME_RATIO * processor_seconds + _CLOCK_SLACK
        is_fast = min(seconds, processor_seconds) < _FAST_SECONDS * (texts + 2)
        self._calls += 1
        self._cheap_calls += is_local and is_fast

    @property
    def is_cheap(self) -> bool:
        """Tell whether it is fast and local. One that waits for a server may cost money."""
        return 3 * self._cheap_calls > self._calls  # a busy machine delays some calls

    def _read(self, given: Input, answer: Any) -> Any:
        if (items := span_items(answer)) and is_span(items[0]):
            self._gives_spans = True
            raise ValueError("spans came back, and not a label or scores")
        read = read_answer(answer, self._names, self._rule.threshold)
        return self._spelt(self._as_label(read) if self._ids_are_floats else read)

    def _as_label(self, answer: Answer) -> str:
        return answer if isinstance(answer, str) else as_class_id(answer, self._names)

    def _spelt(self, answer: Answer) -> Answer:
        """Spell a label as it is known already, in whatever letter case it comes."""
        if not isinstance(answer, str):
            return answer
        classes = self._classes or self._names
        known = [label for label in classes if label.casefold() == answer.casefold()]
        if not known and (self._outputs or (self._names and self.access is Access.LABELS)):
            raise ValueError(f"the answer {answer[:60]!r} is none of the labels")
        return answer if answer in known else next(iter(known), answer)
