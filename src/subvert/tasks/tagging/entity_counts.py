"""Counts for F1 and for leaks, from fresh predictions on whole texts, clean and attacked."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from subvert.records import Edit, Example, Span, Target, TypedSpan
from subvert.storage.store import edits_of
from subvert.tasks.asked_model import AskedModel
from subvert.tasks.classification import COUNTS, count_table
from subvert.tasks.goal import ALWAYS, Offsets
from subvert.tasks.tagging.goal import first_pieces, token_tags
from subvert.tasks.tagging.raw_text import (
    covering_pieces,
    entity_targets,
    row_spans,
    tags_of,
    without_overlaps,
    words_in,
)
from subvert.tasks.tagging.span_goals import LeakGoal, SpanGoal, Spans
from subvert.tasks.tagging.tags import entities, entities_of
from subvert.text import apply_edits

SuccessRows = Sequence[Mapping[str, Any]]
_ANSWERS_AT_ONCE = 128  # each may list thousands of spans


def entity_counts(
    tagger: AskedModel, examples: Sequence[Example], successes: SuccessRows
) -> pa.Table:
    """Count each sentence's gold, found and correct entities, clean and under attack.

    Sentences with no entity count too, for their false positives.
    """
    by_row = defaultdict(list)
    for success in successes:
        by_row[success["row"]].append(success)
    attacked_texts = [merged_text(example, by_row[example.row]) for example in examples]
    clean = _counted(tagger, examples, [example.text for example in examples])
    attacked = _counted(tagger, examples, attacked_texts) if successes else clean
    rows = [
        (example.row, len(entities(example.tags)), *before, *after)
        for example, before, after in zip(examples, clean, attacked, strict=True)
    ]
    return count_table(rows, COUNTS)


def leak_counts(tagger: AskedModel, targets: Sequence[Target], successes: SuccessRows) -> pa.Table:
    """Count each entity's letters and digits, and those with no tag, clean and under attack."""
    edits = {(row["row"], row["token_start"]): edits_of(row) for row in successes}
    attacked = {target: edits.get((target.row, target.token_start), ()) for target in targets}
    # A version of a row is known by its edits. Its clean version serves all of its entities.
    sharing: dict[tuple[int, tuple[Edit, ...]], list[Target]] = defaultdict(list)
    for target in targets:
        for version in dict.fromkeys([(), attacked[target]]):
            sharing[target.row, version].append(target)
    leaked, asked = {}, list(sharing)
    for first in range(0, len(asked), _ANSWERS_AT_ONCE):
        keys = asked[first : first + _ANSWERS_AT_ONCE]
        texts = [apply_edits(sharing[row, version][0].text, version) for row, version in keys]
        answers = found_spans(tagger, [sharing[key][0] for key in keys], texts)
        for (row, version), answer in zip(keys, answers, strict=True):
            for target in sharing[row, version]:
                leaked[target, version] = LeakGoal(target, tagger.labels).leaked(*answer)
    rows = [
        (t.row, len(LeakGoal(t, tagger.labels).secrets(t.text)), leaked[t, ()], leaked[t, version])
        for t, version in attacked.items()
    ]
    return count_table(rows, ("row", "characters", "clean_leaked", "attacked_leaked"))


def merged_text(example: Example, successes: SuccessRows) -> str:
    """Apply the edits of all the sentence's entities at once.

    Where two entities edited one token, the token's own entity wins, or else the earlier one.
    """
    starts = [span.start for span in row_spans(example)]
    offers: dict[int, dict[tuple[bool, int, int], list[Edit]]] = defaultdict(dict)  # by token
    for order, row in enumerate(successes):
        for edit in edits_of(row):
            token = bisect_right(starts, edit.start) - 1
            claim = (not row["token_start"] <= token < row["token_end"], row["token_start"], order)
            offers[token].setdefault(claim, []).append(edit)
    merged = [edit for claims in offers.values() for edit in claims[min(claims)]]
    return apply_edits(example.text, merged)


def _counted(
    tagger: AskedModel, examples: Sequence[Example], texts: Sequence[str]
) -> list[tuple[int, int]]:
    """Count for each row how many entities are found, and how many of those are right."""
    if not _is_by_characters(tagger, examples):
        predictions = [set(entities(tags)) for tags in predicted_tags(tagger, examples, texts)]
        pairs = zip(predictions, examples, strict=True)
        return [(len(predicted), len(predicted & set(entities(e.tags)))) for predicted, e in pairs]
    counts = []
    for example, (text, spans) in zip(examples, found_spans(tagger, examples, texts), strict=True):
        goals = (SpanGoal(target, tagger.labels) for target in entity_targets(example))
        right = sum(goal.read(text, spans).prediction == goal.target.label for goal in goals)
        counts.append((max(len(spans), right), right))  # one span may hold two of a word's entities
    return counts


def _is_by_characters(tagger: AskedModel, rows: Sequence[Example]) -> bool:
    return tagger.gives_spans or any(row.is_raw for row in rows)


def predicted_tags(
    tagger: AskedModel, examples: Sequence[Example], texts: Sequence[str]
) -> list[list[str]]:
    """Predict each row's tags, spelt with prefixes so that they mean the same in any scheme."""
    if _is_by_characters(tagger, examples):
        return [
            list(tags_of(row_spans(row, text), without_overlaps(list(spans))))
            for row, (text, spans) in zip(
                examples, found_spans(tagger, examples, texts), strict=True
            )
        ]
    return [
        list(map(str, token_tags(pieces, best, tagger.labels)))
        for pieces, best in pieces_and_outputs(tagger, examples, texts)
    ]


def found_spans(
    tagger: AskedModel, rows: Sequence[Example | Target], texts: Sequence[str]
) -> list[tuple[str, Spans]]:
    """Ask the tagger about each text. Returns the text as it read it, and the entities it found."""
    texts = [tagger.defended(text) for text in texts]
    if tagger.gives_spans:
        return list(zip(texts, tagger.own_spans(texts), strict=True))
    answers = list[tuple[str, Spans]]()
    for row, text, (offsets, best) in zip(rows, texts, tagger.piece_outputs(texts), strict=True):
        words = _words_in_sight(text, offsets) if row.is_raw else row_spans(row, text)
        answers.append((text, first_piece_spans(words, text, offsets, best, tagger.labels)))
    return answers


def _words_in_sight(text: str, offsets: Offsets) -> list[Span]:
    """List the words up to the first space after the model's window."""
    stop = text.find(" ", max((end for _, end in offsets), default=0) + 1)
    return words_in(text, 0, len(text) if stop < 0 else stop)


def first_piece_spans(
    words: Sequence[Span], text: str, offsets: Offsets, best: Sequence[int], labels: tuple[str, ...]
) -> list[TypedSpan]:
    """Give each word the tag of its first piece, and return the entities that the tags spell."""
    joined: dict[int, Span] = {}  # words that start in one piece count as one
    for word, piece in zip(words, covering_pieces(words, text, offsets), strict=True):
        if piece != ALWAYS:
            joined[piece] = Span(joined.get(piece, word).start, word.end)
    at, tags = list(joined.values()), token_tags(list(joined), best, labels)
    return [TypedSpan(at[a].start, at[b - 1].end, kind) for kind, a, b in entities_of(tags)]


def pieces_and_outputs(
    tagger: AskedModel, examples: Sequence[Example], texts: Sequence[str]
) -> list[tuple[list[int], list[int]]]:
    """Find for each row its tokens' first positions, and the best output at every position."""
    texts = [tagger.defended(text) for text in texts]
    answers = tagger.piece_outputs(texts)
    return [
        (first_pieces(row_spans(example, text), offsets), best)
        for example, text, (offsets, best) in zip(examples, texts, answers, strict=True)
    ]
