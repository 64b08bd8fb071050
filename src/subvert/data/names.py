"""The names that columns usually go by."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import regex

from subvert.errors import InputError, listing

OTHER_NAMES = {
    "text": "sentence review review_text comment comment_text content body message tweet utterance",
    "label": "labels gold_label class category target sentiment intent",
    "tokens": "words",
    "tags": "ner_tags ner slots labels",
    "premise": "",
    "hypothesis": "",
}
OTHER_PAIRS = (
    *(("sentence1", "sentence2"), ("text1", "text2"), ("question1", "question2")),
    *(("text_a", "text_b"), ("text", "text_pair"), ("question", "sentence")),
)
_SPACING = regex.compile(r"[\s_-]+")

Chosen = Mapping[Any, str]  # for a standard column, the source's own name or a position from 1


def key(name: str) -> str:
    """Normalise a column's name, so that `Review text` matches `review_text`."""
    return _SPACING.sub("", name).casefold()


KNOWN_NAMES = frozenset(
    [key(name) for role, others in OTHER_NAMES.items() for name in (role, *others.split())]
    + [key(name) for pair in OTHER_PAIRS for name in pair]
)


def place_of(given: str, header: Sequence[str], source: object) -> int:
    """Find the index of a column that the user gives by its name, or else by its position."""
    if matches := columns_named([given], header, source):
        return matches[0]
    if given.isdecimal() and len(given) < 10 and 0 < int(given) <= len(header):
        return int(given) - 1
    raise InputError(
        f"{source} has no column {given[:60]!r}; it has {listing(header)}.\n"
        f"Give a column's name, or its position from 1 to {len(header)}."
    )


def columns_named(names: Iterable[str], header: Sequence[str], source: object) -> list[int]:
    wanted, keys = set(map(key, names)), list(map(key, header))
    matches = [index for index, name in enumerate(keys) if name in wanted]
    if repeated := {keys[i] for i in matches if keys.count(keys[i]) > 1}:
        raise InputError(
            f"{source} has more than one column {listing(repeated)}. Rename one, or choose by "
            "position from 1."
        )
    return matches
