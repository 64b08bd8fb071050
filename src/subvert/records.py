"""The plain values that every layer shares."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple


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


class Span(NamedTuple):
    """Code points `start` to `end`, end exclusive."""

    start: int
    end: int


class Edit(NamedTuple):
    """Write `replacement` over code points `start` to `end` of the original text."""

    start: int
    end: int
    replacement: str


@dataclass(frozen=True, slots=True)
class Example:
    """One row of data. In a pair `context` is the premise; in tagging `text` joins the tokens."""

    row: int
    text: str
    label: str | None = None
    context: str | None = None
    tokens: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Target:
    """One thing to break: a row or, in tagging, one gold entity."""

    row: int
    text: str
    label: str | None
    context: str | None = None
    context_first: bool = True
    tokens: tuple[str, ...] = ()
    token_start: int | None = None
    token_end: int | None = None


@dataclass(slots=True)
class Cost:
    queries: int = 0
    forward_passes: int = 0
    backward_passes: int = 0
    proxy_passes: int = 0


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
    truncated: bool = False
    window_shifted: bool | None = None
    cost: Cost = field(default_factory=Cost)
