"""Entity counts for F1, from fresh predictions on whole sentences before and after the attack."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from subvert.records import Edit, Example
from subvert.tasks.classification import COUNTS, count_table
from subvert.tasks.tagging.goal import first_pieces, token_tags
from subvert.tasks.tagging.tags import Entity, entities
from subvert.text import apply_edits, token_spans

if TYPE_CHECKING:
    from subvert.models.classifier import Classifier

SuccessRows = Sequence[Mapping[str, Any]]


def entity_counts(
    tagger: Classifier, examples: Sequence[Example], successes: SuccessRows
) -> pa.Table:
    """A row for each sentence. Those with no entity count too, for their false positives."""
    by_row = defaultdict(list)
    for success in successes:
        by_row[success["row"]].append(success)
    attacked_texts = [merged_text(example, by_row[example.row]) for example in examples]
    clean = _predict(tagger, examples, [example.text for example in examples])
    attacked = _predict(tagger, examples, attacked_texts) if successes else clean
    rows = []
    for example, before, after in zip(examples, clean, attacked, strict=True):
        gold = set(entities(example.tags))
        counts = (len(gold), len(before), len(before & gold), len(after), len(after & gold))
        rows.append((example.row, *counts))
    return count_table(rows, COUNTS)


def merged_text(example: Example, successes: SuccessRows) -> str:
    """The sentence with all its entities' edits.

    Where two entities edited one token, the token's own entity wins, or else the earlier one.
    """
    starts = [span.start for span in token_spans(example.tokens, example.text)]
    offers: dict[int, dict[tuple[bool, int, int], list[Edit]]] = defaultdict(dict)  # by token
    for order, row in enumerate(successes):
        for edit in row["edits"]:
            token = bisect_right(starts, edit["start"]) - 1
            claim = (not row["token_start"] <= token < row["token_end"], row["token_start"], order)
            offers[token].setdefault(claim, []).append(Edit(**edit))
    merged = [edit for claims in offers.values() for edit in claims[min(claims)]]
    return apply_edits(example.text, merged)


def _predict(
    tagger: Classifier, examples: Sequence[Example], texts: Sequence[str]
) -> list[set[Entity]]:
    return [set(entities(tags)) for tags in predicted_tags(tagger, examples, texts)]


def predicted_tags(
    tagger: Classifier, examples: Sequence[Example], texts: Sequence[str]
) -> list[list[str]]:
    """Each spelt so that it reads alike beside any other tags."""
    return [
        list(map(str, token_tags(pieces, best, tagger.labels)))
        for pieces, best in pieces_and_outputs(tagger, examples, texts)
    ]


def pieces_and_outputs(
    tagger: Classifier, examples: Sequence[Example], texts: Sequence[str]
) -> list[tuple[list[int], list[int]]]:
    """For each row, its tokens' first positions, and the best output at every position."""
    texts = [tagger.defended(text) for text in texts]
    encodings = tagger.subwords.encode(texts)
    answers = tagger.runtime.scheduler().map(tagger.predict, [e.tokens for e in encodings])
    return [
        (first_pieces(token_spans(example.tokens, text), encoding.offsets), best)
        for example, text, encoding, best in zip(examples, texts, encodings, answers, strict=True)
    ]
