"""Raw text: its words and entities, their first pieces, and where edits move them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

import regex

from subvert.records import Edit, Example, Span, Target, TypedSpan
from subvert.tasks.goal import ALWAYS, Offsets
from subvert.tasks.tagging.tags import OUTSIDE, entities
from subvert.text import (
    differing_words,
    edits_between,
    is_visible,
    single_character_edits,
    token_spans,
)

OVERLAP_LEFT_OUT = "are left out, since they overlap another"

# Words are split as BERT splits them. In a script without spaces, each character is a word.
_ALONE = r"\p{P}!-/:-@\[-`{-~\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}"
_WORD = regex.compile(rf"[{_ALONE}]\p{{M}}*|[^\s\x1c-\x1f{_ALONE}]+")
_SPACES = re.compile(r"(\s+)")
_FREE_RUN = re.compile(b"\0+")


def words_in(text: str, start: int = 0, end: int | None = None) -> list[Span]:
    return [Span(*match.span()) for match in _WORD.finditer(text, start, end)]


def raw_example(row: int, text: str, spans: Sequence[TypedSpan]) -> Example:
    """Make a row whose tokens are the text's words, cut wherever an entity starts or ends."""
    tagged = without_overlaps(spans)
    cuts = sorted({at for span in tagged for at in span[:2]})
    tokens = [
        Span(*pair)
        for start, end in words_in(text)
        for inner in [cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]]
        for pair in zip([start, *inner], [*inner, end], strict=True)
    ]
    return Example(
        row,
        text,
        tokens=tuple(text[start:end] for start, end in tokens),
        tags=tags_of(tokens, tagged),
        is_raw=True,
        overlapping=tuple(sorted(set(spans) - set(tagged))),
    )


def all_spans(row: Example) -> list[TypedSpan]:
    """List the row's entities, with those that overlap, in the order of the text."""
    at = row_spans(row)
    tagged = [TypedSpan(at[a].start, at[b - 1].end, kind) for kind, a, b in entities(row.tags)]
    return sorted(s for s in (*tagged, *row.overlapping) if row.text[s.start : s.end].strip())


def with_overlaps_split(row: Example, rank: Callable[[str], int]) -> Example:
    """Give each character of every span to one entity, so that none can leak unnoticed.

    Shared characters go to the type of the lowest `rank`, and then to the longer span. What is
    left of the other span becomes an entity of its own.
    """
    if not row.overlapping:
        return row
    taken, parts = bytearray(len(row.text)), []
    for span in sorted(all_spans(row), key=lambda s: (rank(s.type), s.start - s.end, s.start)):
        for start, end in [run.span() for run in _FREE_RUN.finditer(taken, span.start, span.end)]:
            words = row.text[start:end]
            if (start, end) == span[:2] or any(map(str.isalnum, words)):
                first = end - len(words.lstrip())
                parts.append(TypedSpan(first, first + len(words.strip()), span.type))
        taken[span.start : span.end] = b"\1" * (span.end - span.start)
    return raw_example(row.row, row.text, parts)


def tags_of(tokens: Sequence[Span], spans: Sequence[TypedSpan]) -> tuple[str, ...]:
    """Tag the tokens in IOB2. A span takes each token that it touches."""
    tags, starts, ends = [OUTSIDE] * len(tokens), *([t[side] for t in tokens] for side in (0, 1))
    for span in spans:
        first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
        tags[first:stop] = [
            f"{'I' if at > first else 'B'}-{span.type}" for at in range(first, stop)
        ]
    return tuple(tags)


def without_overlaps(spans: Sequence[TypedSpan]) -> list[TypedSpan]:
    """Keep the longer of two spans that overlap, or else the earlier."""
    taken, kept = bytearray(max((span.end for span in spans), default=0)), []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if taken.find(1, span.start, span.end) < 0:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept)


def row_spans(row: Example | Target, text: str | None = None) -> list[Span]:
    """Find where the row's tokens lie in its own text, or in an edited one."""
    if not row.is_raw and (text is None or keeps_spaces(row.text, text)):
        return token_spans(row.tokens, row.text if text is None else text)
    spans, end = [], 0
    for token in row.tokens:
        start = row.text.index(token, end)
        spans.append(Span(start, end := start + len(token)))
    if text is None or text == row.text:
        return spans
    moved = offset_mover(row.text, text)
    return [Span(moved(start), moved(end)) for start, end in spans]


def offset_mover(original: str, text: str) -> Callable[[int], int]:
    """Make a function from an offset in the original to the same place in the edited text."""
    edits, shifts = character_edits(original, text)
    keys = [edit[:2] for edit in edits]

    def moved(at: int) -> int:
        # A character that was inserted between two tokens joins the one that is a word.
        left, right = original[max(0, at - 1) : at], original[at : at + 1]
        joins_right = not left.strip() or (right.isalnum() and not left.isalnum())
        return at + shifts[(bisect_left if joins_right else bisect_right)(keys, (at, at))]

    return moved


def with_edited_text(row: Example, text: str) -> Example:
    """Give the row another text, and move its tokens and spans along with the edits."""
    if row.is_raw and not keeps_spaces(row.text, text):  # then it has other words
        moved = offset_mover(row.text, text)
        spans = [
            TypedSpan(moved(start), moved(end), kind) for start, end, kind, _ in all_spans(row)
        ]
        return raw_example(row.row, text, [span for span in spans if span.start < span.end])
    tokens = tuple(text[start:end] for start, end in row_spans(row, text))
    overlapping = row.overlapping
    if overlapping:
        moved = offset_mover(row.text, text)
        overlapping = tuple(TypedSpan(moved(s.start), moved(s.end), s.type) for s in overlapping)
    return replace(row, text=text, tokens=tokens, overlapping=overlapping)


def has_whole_tokens(edited: Example, original: Example) -> bool:
    """Tell whether no edit has joined or emptied tokens. Only a row of tokens can fail this."""
    if original.is_raw or not original.tokens:
        return True
    pairs = zip(edited.tokens, original.tokens, strict=True)
    is_emptied = any(old.strip() and not new.strip() for new, old in pairs)
    return " ".join(edited.tokens) == edited.text and not is_emptied


def entity_targets(row: Example) -> list[Target]:
    spans = row_spans(row)
    whole = Target(row.row, row.text, None, tokens=row.tokens, is_raw=row.is_raw)
    return [
        replace(
            whole,
            label=kind,
            token_start=a,
            token_end=b,
            char_start=spans[a].start,
            char_end=spans[b - 1].end,
        )
        for kind, a, b in entities(row.tags)
    ]


@lru_cache(maxsize=64)
def _changed_parts(original: str, text: str) -> tuple[int, list[str], list[str]]:
    """Split the stretch in which the texts differ into words and spaces, and give its start."""
    start, old, new = differing_words(original, text)
    return start, _SPACES.split(old), _SPACES.split(new)


def keeps_spaces(original: str, text: str) -> bool:
    """Tell whether all spaces are as they were, with something visible between any two."""
    _, old, new = _changed_parts(original, text)
    return old[1::2] == new[1::2] and all(
        before == after or (before and is_visible(after))
        for before, after in zip(old[::2], new[::2], strict=True)
    )


@lru_cache(maxsize=64)
def spaced_edits(original: str, text: str) -> list[Edit]:
    """List the edits between two texts. None crosses a space, if the number of words is kept."""
    if text == original:
        return []
    start, old, new = _changed_parts(original, text)
    if len(old) != len(new):
        return edits_between(original, text)
    places = zip(old, new, accumulate(map(len, old), initial=start), strict=False)
    return [edit for a, b, at in places if a != b for edit in edits_between(a, b, at)]


@lru_cache(maxsize=64)  # each entity of a row asks about the same text
def character_edits(original: str, text: str) -> tuple[list[Edit], list[int]]:
    """List the edits one character at a time, and how far the first n of them shift the rest."""
    edits = single_character_edits(spaced_edits(original, text))
    return edits, [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]


def covering_pieces(words: Sequence[Span], text: str, offsets: Offsets) -> list[int]:
    """Find each word's first position, which the word before may share, or else ALWAYS."""
    pieces, word = [ALWAYS] * len(words), 0
    for position, (start, end) in enumerate(offsets):
        # Some tokenizers give the space before a word a piece, which is then its first.
        reach = end + (not text[start:end].strip())
        while word < len(words) and words[word].start < reach:
            pieces[word] = position if start < words[word].end else ALWAYS
            word += 1
    return pieces
