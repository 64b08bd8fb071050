"""Entity counts for F1, from fresh predictions on whole sentences before and after the attack."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from subvert.goals import first_pieces, token_tags
from subvert.metrics.surface import Successes
from subvert.models.classifier import Classifier
from subvert.records import Edit, Example
from subvert.tags import Entity, entities
from subvert.text import apply_edits, token_spans

_COLUMNS = ("row", "gold", "clean_found", "clean_right", "attacked_found", "attacked_right")


def entity_counts(
    tagger: Classifier, examples: Sequence[Example], successes: Successes
) -> pa.Table:
    """A row for each sentence. Those with no entity count too, for their false positives."""
    by_row = defaultdict(list)
    for success in successes:
        by_row[success["row"]].append(success)
    attacked_texts = [merged_text(example, by_row[example.row]) for example in examples]
    clean = _predict(tagger, examples, [example.text for example in examples])
    attacked = _predict(tagger, examples, attacked_texts)
    rows = []
    for example, before, after in zip(examples, clean, attacked, strict=True):
        gold = set(entities(example.tags))
        counts = (len(gold), len(before), len(before & gold), len(after), len(after & gold))
        rows.append(dict(zip(_COLUMNS, (example.row, *counts), strict=True)))
    return pa.Table.from_pylist(rows, pa.schema([(name, pa.int64()) for name in _COLUMNS]))


def merged_text(example: Example, successes: Successes) -> str:
    """The sentence with all its entities' edits.

    Where two entities edited one token, the token's own entity wins, or else the earlier one.
    """
    spans = token_spans(example.tokens, example.text)
    merged: list[Edit] = []
    for index, span in enumerate(spans):
        by_claim = sorted(
            successes,
            key=lambda row: (
                not row["token_start"] <= index < row["token_end"],
                row["token_start"],
            ),
        )
        offers = (
            [Edit(**edit) for edit in row["edits"] if span.start <= edit["start"] <= span.end]
            for row in by_claim
        )
        merged += next(filter(None, offers), [])
    return apply_edits(example.text, merged)


def _predict(
    tagger: Classifier, examples: Sequence[Example], texts: Sequence[str]
) -> list[set[Entity]]:
    return [set(entities(tags)) for tags in predicted_tags(tagger, examples, texts)]


def predicted_tags(
    tagger: Classifier, examples: Sequence[Example], texts: Sequence[str]
) -> list[list[str]]:
    texts = [tagger.defended(text) for text in texts]
    encodings = tagger.subwords.encode(texts)
    answers = tagger.runtime.scheduler().map(tagger.predict, [e.tokens for e in encodings])
    found = []
    for example, text, encoding, best in zip(examples, texts, encodings, answers, strict=True):
        pieces = first_pieces(token_spans(example.tokens, text), encoding.offsets)
        found.append(token_tags(pieces, best, tagger.labels))
    return found
