"""The plain values that every layer shares."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

ALREADY_BROKEN = "already broken by"  # starts the reason of a target that a worst case skips
QUERY_BUDGET = "query budget of"  # starts the reason of a search that ran out of queries
SEARCH_ENDED = "the search ended"  # the reason of a survivor that no budget or rule cut short
IN_THE_SAMPLE = "verification_queries"  # a diagnostic of each survivor that is drawn to be verified
MAX_LABELS = 10_000
NO_LABEL = "(none)"  # a multi-label model's first label, and its answer when no other holds


def join_labels(labels: Iterable[str]) -> str:
    """A set of labels as one, the same in any order."""
    return "|".join(sorted(set(labels) - {NO_LABEL})) or NO_LABEL


def split_labels(joined: str | None) -> set[str]:
    return set((joined or NO_LABEL).split("|")) - {NO_LABEL}


class Task(StrEnum):
    TEXT = "text"
    PAIR = "pair"
    TAGGING = "tagging"


class Access(IntEnum):
    """What an attack may learn from the victim. Each level includes those below it."""

    LABELS = 1
    SCORES = 2
    GRADIENTS = 3


class Status(StrEnum):
    SUCCESS = "success"
    FAILED = "failed"
    ALREADY_WRONG = "already_wrong"
    SKIPPED = "skipped"
    ERROR = "error"


class Verified(StrEnum):
    """How it is known that no single edit breaks a survivor."""

    SCREENED = "screened"  # every edit was estimated, and each doubtful one got a full pass
    EXACT = "exact"  # the victim answered every edit


class Span(NamedTuple):
    """Code points `start` to `end`, end exclusive."""

    start: int
    end: int


class Edit(NamedTuple):
    """Write `replacement` over code points `start` to `end` of the original text."""

    start: int
    end: int
    replacement: str


class Found(NamedTuple):
    """An entity in a text, by its code points."""

    start: int
    end: int
    type: str
    score: float = 1.0


class Score(NamedTuple):
    """How firmly a model holds to a target's label."""

    margin: float  # its lead in logits over the best rival; negative when the target is broken
    log_odds: float  # of its probability

    @property
    def probability(self) -> float:
        return (1 + math.tanh(self.log_odds / 2)) / 2


@dataclass(frozen=True, slots=True)
class Example:
    """One row of data. In a pair `context` is the premise; in tagging `text` joins the tokens."""

    row: int
    text: str
    label: str | None = None
    context: str | None = None
    tokens: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    is_raw: bool = False  # then `text` is as it was written, and the tokens were cut from it
    unrated: tuple[str, ...] = ()  # outputs of a multi-label model that the row says nothing about
    overlapping: tuple[Found, ...] = ()  # spans that the tags cannot hold, since they overlap one


@dataclass(frozen=True, slots=True)
class GoalSpec:
    """What counts as broken. By default, any other label."""

    to_label: str | None = None
    watched: tuple[str, ...] = ()  # of a multi-label model, the only labels that count
    drop_all: bool = False  # whether all of a text's labels must fall, or one
    first_tag: bool = False  # whether an entity stands as long as its first tag does
    leak: bool = False  # whether it stands as long as all its letters and digits have some tag
    written_too: bool = False  # whether those that were written into it count as its own


@dataclass(frozen=True, slots=True)
class Target:
    """One thing to break: a row or, in tagging, one gold entity."""

    row: int
    text: str
    label: str | None
    context: str | None = None
    context_first: bool = True
    tokens: tuple[str, ...] = field(default=(), hash=False)  # slow to hash, and `text` holds them
    token_start: int | None = None
    token_end: int | None = None
    aim: GoalSpec = GoalSpec()
    char_start: int | None = None
    char_end: int | None = None
    is_raw: bool = False
    unrated: tuple[str, ...] = ()  # as its row's. Those outputs are not judged


@dataclass(slots=True)
class Cost:
    queries: int = 0
    forward_passes: int = 0
    backward_passes: int = 0
    proxy_passes: float = 0  # stored as a whole number, rounded up
    partial_passes: float = 0.0


@dataclass(slots=True)
class Outcome:
    """What one attack did to one target. docs/outcomes.md defines each field."""

    target: Target
    attack: str
    status: Status
    reason: str | None = None
    prediction: str | None = None
    adversarial_text: str | None = None
    adversarial_prediction: str | None = None
    edits: tuple[Edit, ...] = ()
    edit_distance: int | None = None
    edit_kinds: tuple[str, ...] = ()
    makes_real_word: bool | None = None
    edited_texts: int | None = None  # None where there was no search
    verified: Verified | None = None
    truncated: bool = False
    window_shifted: bool | None = None
    cost: Cost = field(default_factory=Cost)
    diagnostics: dict[str, float] = field(default_factory=dict)
    # The permitted texts with the lowest margins, flips or not. For training, and not stored.
    hardest: tuple[str, ...] = field(default=(), compare=False)
