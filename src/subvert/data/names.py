"""The names that columns usually go by."""

from collections.abc import Mapping
from typing import Any

import regex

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
    return _SPACING.sub("", name).casefold()


KNOWN_NAMES = frozenset(
    [key(name) for role, others in OTHER_NAMES.items() for name in (role, *others.split())]
    + [key(name) for pair in OTHER_PAIRS for name in pair]
)
