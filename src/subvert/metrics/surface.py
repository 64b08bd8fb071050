"""Metrics that need no model. Each takes successful outcomes and gives a value for each."""

from collections.abc import Mapping, Sequence
from typing import Any

from subvert.records import Edit
from subvert.text import count_changed_words, edit_distance

Successes = Sequence[Mapping[str, Any]]


def edit_distances(successes: Successes) -> list[float | None]:
    return [edit_distance(row["text"], row["adversarial_text"]) for row in successes]


def words_changed(successes: Successes) -> list[float | None]:
    """The share of the original's words that were touched."""
    counts = (
        count_changed_words(row["text"], [Edit(**edit) for edit in row["edits"]])
        for row in successes
    )
    return [changed / words if words else None for changed, words in counts]
