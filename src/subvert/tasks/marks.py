"""Mark a model's answers to clean rows as right or wrong, overall and for each class."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import Any, NamedTuple

from subvert.records import NO_LABEL, Example, Span, Target, TypedSpan, split_labels
from subvert.tasks.tagging.entity_counts import found_spans
from subvert.tasks.tagging.raw_text import row_spans, words_in
from subvert.tasks.tagging.tags import entities

Predictions = Mapping[Target, str | None]


class MarkKind(StrEnum):
    ROW = "row"  # records that the model was asked about this row
    TARGET = "target"  # whether the whole answer to a target is right
    RECALL = "recall"  # whether a class that the data gives was predicted
    PRECISION = "precision"  # whether a class that was predicted is in the data


class Mark(NamedTuple):
    kind: MarkKind
    row: int
    label: str | None = None  # the class; None counts towards the figure over all classes
    correct: bool = False
    failed: bool = False  # the model gave no answer
    token_start: int = 0
    value: str | None = None  # a target's prediction, or the digest of a row's text


def classes_in(example: Example) -> set[str]:
    if example.tags:
        return {entity.type for entity in entities(example.tags)}
    return _classes(example.label)


def target_marks(victim: Any, predictions: Predictions) -> Iterator[Mark]:
    """Mark each labelled target, and each class that the data or a classifier gives it."""
    for target, answer in predictions.items():
        # A network gives no answer to an empty text, or to an entity past its window.
        may_be_unseen = target.tokens or not target.text.strip()
        failed = answer is None and (victim.answers_every_text or not may_be_unseen)
        mark = Mark(MarkKind.TARGET, target.row, failed=failed, token_start=target.token_start or 0)
        yield mark._replace(correct=answer == target.label, value=answer)
        given, predicted = _classes(target.label), _classes(answer)
        for label in sorted(given):
            yield mark._replace(kind=MarkKind.RECALL, label=label, correct=label in predicted)
        if not victim.head.per_token:
            for label in sorted(predicted):
                yield mark._replace(kind=MarkKind.PRECISION, label=label, correct=label in given)


def span_marks(
    victim: Any, examples: Sequence[Example], predictions: Predictions, leak: bool
) -> list[Mark]:
    """Mark all that a tagger finds, also in rows with no entity. A classifier finds no spans.

    A redactor's types and boundaries do not matter, so with `leak` each word that it hides is
    marked, and is right if it belongs to an entity.
    """
    if not victim.head.per_token:
        return []
    hits = Counter((t.row, t.label) for t, answer in predictions.items() if answer == t.label)
    answers, marks = found_spans(victim, examples, [e.text for e in examples]), list[Mark]()
    for example, (text, spans) in zip(examples, answers, strict=True):
        mark = Mark(MarkKind.PRECISION, example.row)
        if leak:
            marks += (mark._replace(correct=ok) for ok in _hidden_words(example, text, spans))
            continue
        for label, count in Counter(span.type for span in set(spans)).items():
            for index in range(count):
                judged = mark._replace(correct=index < hits[example.row, label])
                marks += (judged, judged._replace(label=label))
    return marks


def _hidden_words(example: Example, text: str, spans: Iterable[TypedSpan]) -> Iterator[bool]:
    """For each word that a span touches, say whether it touches an entity too."""
    tokens = row_spans(example, text)
    gold = (
        Span(tokens[start].start, tokens[end - 1].end) for _, start, end in entities(example.tags)
    )
    secret, hidden = (
        set(chain.from_iterable(range(span.start, span.end) for span in each))
        for each in (gold, spans)
    )
    for word in words_in(text):
        if not hidden.isdisjoint(range(*word)) and any(map(str.isalnum, text[slice(*word)])):
            yield not secret.isdisjoint(range(*word))


def _classes(label: str | None) -> set[str]:
    """Split a set of labels into its classes. Having no label is a class too."""
    return set() if label is None else split_labels(label) or {NO_LABEL}
