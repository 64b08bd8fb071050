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


def distinct_texts(successes: Successes) -> list[str]:
    texts = (row[column] for row in successes for column in ("text", "adversarial_text"))
    return list(dict.fromkeys(texts))


def changes(successes: Successes, by_text: Mapping[str, float | None]) -> list[float | None]:
    """A text's value after the attack, less its value before."""
    pairs = ((by_text[row["text"]], by_text[row["adversarial_text"]]) for row in successes)
    return [None if before is None or after is None else after - before for before, after in pairs]
