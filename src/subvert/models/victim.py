"""What the runner needs of a victim, whether that is a network or a function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from subvert.batching import Search, Tally
from subvert.goals import Goal
from subvert.models.runtime import Runtime
from subvert.models.subwords import Encoding
from subvert.records import Access, Score


class Victim(ABC):
    name: str
    labels: tuple[str, ...]
    is_tagger: bool
    fingerprint: str
    access: Access  # the most that it can tell an attack
    threshold: float | None  # if each output is judged by itself
    runtime: Runtime
    tally: Tally
    is_function = False
    max_calls: int | None = None  # texts that it may be sent in all
    answers_repeat = True  # until the runner sees otherwise
    unusable_answers: set[str] | None = None  # of a function: neither a label nor a flip
    caveats: tuple[str, ...] = ()  # what was guessed about it
    tag_names: Mapping[str, str] = {}  # the tag of each output whose own label does not say it
    defence: Callable[[str], str] | None = None  # mends each text before the model reads it

    @abstractmethod
    def answer(self, goal: Goal, text: str) -> Search[str | None]:
        """A fresh prediction in full precision; None if the target is out of its sight."""

    @abstractmethod
    def scores(self, goal: Goal, texts: Sequence[str]) -> Search[list[Score]]: ...

    def window(self, goal: Goal, text: str) -> Encoding | None:
        """How the text fits the model, where that is known."""
        return None

    def name_tags(self, names: Mapping[str, str]) -> None:
        self.labels = tuple(names.get(label, label) for label in self.labels)
        self.tag_names = names

    def describe(self) -> dict[str, Any]:
        about: dict[str, Any] = {
            "name": self.name,
            "fingerprint": self.fingerprint,
            "labels": list(self.labels),
        }
        about |= {"tag_names": dict(self.tag_names)} if self.tag_names else {}
        return about if self.threshold is None else {**about, "threshold": self.threshold}

    def model_input(self, goal: Goal, text: str) -> str | tuple[str, str]:
        """As the goal's, with a pair's frozen field behind the defence."""
        given = goal.model_input(text)
        if self.defence is None or isinstance(given, str):
            return given
        frozen = self.defended(given[1 - goal.field_index])
        return (frozen, text) if goal.field_index else (text, frozen)

    def defended(self, text: str) -> str:
        if self.defence is None:
            return text
        if not self.is_tagger:
            return self.defence(text)
        # Tags stay aligned only if each token stays one token.
        tokens, whole = text.split(" "), self.defence(text).split(" ")  # whole shows its language
        mended = whole if len(whole) == len(tokens) else map(self.defence, tokens)
        pairs = zip(tokens, mended, strict=True)
        return " ".join(new if new.split() == [new] else old for old, new in pairs)
