"""What the runner needs of a victim, whether that is a network or a function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from subvert.models.decision import DecisionFunction
from subvert.models.hardware.runtime import Runtime
from subvert.models.inputs.subwords import Encoding
from subvert.records import Access, Score, Target
from subvert.scheduling.scheduler import Search, Tally
from subvert.storage.metadata import ModelRecord
from subvert.tasks.classification import Head
from subvert.tasks.goal import Goal, Offsets
from subvert.tasks.goal_scope import GoalScope
from subvert.tasks.tagging.span_goals import Spans


class Victim(ABC):
    name: str
    labels: tuple[str, ...]
    head: Head
    fingerprint: str
    access: Access  # the most that it can tell an attack
    decision: DecisionFunction | None = None  # None: the highest output wins
    runtime: Runtime
    tally: Tally
    is_metered = False  # whether each text that it is sent is counted, since it may cost money
    may_vary = False  # whether one text may get two answers, so that answers need confirming
    answers_every_text = False  # if not, an empty text or an unseen entity has no answer
    learns_labels = False  # whether its labels are only those that its answers have shown
    passes_per_query = 2  # at most, since a near tie is scored again in full precision
    gives_spans = False  # whether it is a tagger that finds entities by its own rules
    max_calls: int | None = None  # the most texts that it may be sent in all
    answers_repeat = True  # until the runner sees otherwise
    unusable_answers: set[str] | None = None  # a function's answers that are not labels or flips
    true_labels: tuple[str, ...] = ()  # the labels that are trusted, if it may answer anything
    caveats: tuple[str, ...] = ()  # a sentence for each thing that had to be guessed
    tag_names: Mapping[str, str] = {}  # the tag of each output whose own label does not say it
    defence: Callable[[str], str] | None = None  # mends each text before the model reads it
    front_end: str | None = None  # describes the defence that is part of the model, if it has one
    reads_known_words = False  # whether its defence ends with a vocabulary front end
    own_words: Sequence[str] = ()  # words that the defence leaves alone

    @property
    def is_cheap(self) -> bool:
        """Tell whether it may be sent very many texts without its owner's consent."""
        return True

    @property
    def level(self) -> str:
        """Say in words what an attack can get from it."""
        return self.access.name.lower()

    @property
    def threshold(self) -> float | None:
        return self.decision.threshold if self.decision else None

    @property
    def positive(self) -> str | None:
        """Return the label that it flags, if it is audited as a filter."""
        return self.decision.positive if self.decision else None

    def is_own_failure(self, error: Exception) -> bool:
        """Tell whether an error in a pass is the model's fault, and not subvert's or the host's."""
        return isinstance(error, ArithmeticError)

    def set_threshold(self, threshold: float) -> None:
        """Move the threshold of a victim that has one."""
        assert self.decision is not None
        self.decision = replace(self.decision, threshold=threshold)

    @abstractmethod
    def answers(self, goals: Sequence[Goal], text: str) -> Search[list[str | None]]:
        """Answer all goals from one fresh pass in full precision. An unseen target gets None."""

    def answer(self, goal: Goal, text: str) -> Search[str | None]:
        return (yield from self.answers([goal], text))[0]

    @abstractmethod
    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]: ...

    def goal(self, target: Target) -> Goal:
        return self.head.goal(target, self.labels)

    def predictions(
        self, targets: Sequence[Target], texts: Sequence[str] | None = None, lenient: bool = False
    ) -> list[str | None]:
        """Predict each target on its text, or on `texts`. If `lenient`, a failure gives None."""
        given = [target.text for target in targets] if texts is None else texts
        groups: dict[object, list[int]] = {}  # one pass answers for all of a row's targets
        for index in sorted(range(len(targets)), key=lambda index: len(targets[index].text)):
            groups.setdefault(
                (targets[index].row, targets[index].context, given[index]), []
            ).append(index)

        def ask(group: list[int]) -> Search[Iterable[tuple[int, str | None]]]:
            try:
                goals = [self.goal(targets[index]) for index in group]
                return zip(group, (yield from self.answers(goals, given[group[0]])), strict=True)
            except Exception:
                if not lenient:
                    raise
                return [(index, None) for index in group]

        by_index = dict(
            chain.from_iterable(self.runtime.scheduler().run(map(ask, groups.values())))
        )
        return [by_index[index] for index in range(len(targets))]

    def spans(self, text: str) -> Search[Spans]:
        """Find the entities in a text that has already passed through any defence."""
        raise NotImplementedError(f"{self.name} gives no spans of its own")

    def own_spans(self, texts: Sequence[str]) -> list[Spans]:
        return self.runtime.scheduler().in_order(map(self.spans, texts))

    def piece_outputs(self, texts: Sequence[str]) -> list[tuple[Offsets, list[int]]]:
        """For each defended text, give a network's pieces and its best output at each."""
        raise NotImplementedError(f"{self.name} is not a network")

    def window(self, goal: Goal, text: str) -> Encoding | None:
        """Tokenise the text to show how much of it the model reads, if that can be known."""
        return None

    def name_tags(self, names: Mapping[str, str]) -> None:
        self.labels = tuple(names.get(label, label) for label in self.labels)
        self.tag_names = names

    def describe(self) -> ModelRecord:
        optional = {
            "tag_names": dict(self.tag_names) or None,
            "threshold": self.threshold,
            "positive": self.positive,
            "front_end": self.front_end,
        }
        return ModelRecord(
            name=self.name, fingerprint=self.fingerprint, labels=list(self.labels), level=self.level
        ).changed(**{key: value for key, value in optional.items() if value is not None})

    def describe_goal(self, goal: GoalScope) -> str:
        """Put a goal into words, with the threshold at which it is judged."""
        return f"{goal}; {self.decision}" if self.decision else str(goal)

    def model_input(self, goal: Goal, text: str) -> str | tuple[str, str]:
        """Build the model's input. A pair's frozen field passes through the defence too."""
        given = goal.model_input(text)
        if self.defence is None or isinstance(given, str):
            return given
        frozen = self.defended(given[1 - goal.field_index])
        return (frozen, text) if goal.field_index else (text, frozen)

    def defended(self, text: str) -> str:
        return text if self.defence is None else self.head.defended(text, self.defence)
