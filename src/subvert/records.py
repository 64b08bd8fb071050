"""Define the plain values that every layer shares."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

ALREADY_BROKEN = "already broken by"  # starts the reason when an earlier attack broke the target
QUERY_BUDGET = "query budget of"  # starts the reason of a search that ran out of queries
SEARCH_ENDED = "the search ended"  # the reason of a survivor that no budget or rule cut short
NOT_VERIFIED = "not verified: "  # starts the reason of a survivor whose check met an error
# The diagnostic that marks a survivor as drawn for verification.
IN_THE_SAMPLE = "verification_queries"
HAND_PICKED = "verified_by_choice"  # a diagnostic of those that were not drawn at random
OWN_PREDICTIONS = (
    "The labels are the model's own predictions, so the figures show how stable it is, and not "
    "how often it is right."
)
MAX_LABELS = 10_000
NO_LABEL = "(none)"  # a multi-label model's first label, and its answer when no other holds


def join_labels(labels: Iterable[str]) -> str:
    """Join a set of labels into one string, which does not depend on their order."""
    return "|".join(sorted(set(labels) - {NO_LABEL})) or NO_LABEL


def split_labels(joined: str | None) -> set[str]:
    return set((joined or NO_LABEL).split("|")) - {NO_LABEL}


class Task(StrEnum):
    TEXT = "text"
    PAIR = "pair"
    TAGGING = "tagging"


class Access(IntEnum):
    """Says what an attack may learn from the victim. Each level includes those below it."""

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
    """Says how it was shown that no single edit breaks a survivor."""

    SCREENED = "screened"  # every edit was estimated, and each doubtful one got a full pass
    EXACT = "exact"  # the victim answered every edit


class Span(NamedTuple):
    """Covers code points `start` to `end` of a text, with `end` excluded."""

    start: int
    end: int


class Edit(NamedTuple):
    """Write `replacement` over code points `start` to `end` of the original text."""

    start: int
    end: int
    replacement: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Splice the edits into the text. Raise ValueError if they overlap or lie outside it."""
    parts: list[str] = []
    cursor = 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not cursor <= start <= end <= len(text):
            raise ValueError(f"the edit at {start}:{end} overlaps another or leaves the text")
        parts += (text[cursor:start], replacement)
        cursor = end
    return "".join(parts) + text[cursor:]


class TypedSpan(NamedTuple):
    """Locates an entity in a text, by its code points."""

    start: int
    end: int
    type: str
    score: float = 1.0


class Score(NamedTuple):
    """Measures how firmly a model holds to a target's label."""

    margin: float  # its lead in logits over the best rival; negative when the target is broken
    log_odds: float  # the log-odds of that label's probability

    @property
    def probability(self) -> float:
        return (1 + math.tanh(self.log_odds / 2)) / 2


@dataclass(frozen=True, slots=True)
class Example:
    """Holds one row of data.

    In a pair, `context` is the premise. In tagging, `text` is the tokens joined by spaces, unless
    the row is raw.
    """

    row: int
    text: str
    label: str | None = None
    context: str | None = None
    tokens: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    is_raw: bool = False  # if true, `text` is as it was written, and the tokens were cut from it
    unrated: tuple[str, ...] = ()  # outputs of a multi-label model that the row says nothing about
    overlapping: tuple[
        TypedSpan, ...
    ] = ()  # entities left out of `tags`, since they overlap another


@dataclass(frozen=True, slots=True)
class GoalSpec:
    """Says what counts as breaking a target. By default, any wrong label does."""

    to_label: str | None = None
    watched: tuple[str, ...] = ()  # the only labels of a multi-label model that count
    drop_all: bool = False  # whether all of a text's labels must be lost, and not just one
    first_tag: bool = False  # whether an entity is broken only when its first tag changes
    leak: bool = False  # whether an entity is broken only when a letter or digit has no tag
    written_too: bool = False  # with `leak`, whether characters that edits wrote count too


@dataclass(frozen=True, slots=True)
class Target:
    """Holds what one search tries to break: a row or, in tagging, one gold entity."""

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
    unrated: tuple[str, ...] = ()  # outputs that the row says nothing about, which are not judged


@dataclass(slots=True)
class Cost:
    queries: int = 0
    forward_passes: int = 0
    backward_passes: int = 0
    proxy_passes: float = 0  # stored as a whole number, rounded up
    partial_passes: float = 0.0


@dataclass(slots=True)
class Outcome:
    """Records what one attack did to one target. docs/outcomes.md defines each field."""

    target: Target
    attack: str
    status: Status
    reason: str | None = None
    prediction: str | None = None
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

    @property
    def adversarial_text(self) -> str | None:
        """Apply a success's edits. A copy for each entity of a document would fill the memory."""
        return apply_edits(self.target.text, self.edits) if self.status is Status.SUCCESS else None
