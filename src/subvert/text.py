"""Find words, and apply and compare edits. All positions count code points of the original."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf

import regex
from rapidfuzz.distance import Levenshtein, MatchingBlock, Postfix, Prefix

from subvert.records import Edit, Span
from subvert.records import apply_edits as apply_edits  # attacks find it here, with the rest

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|(?:[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]\p{{M}}*+(?<![\ufe0f\u20e3]))+",
    regex.V1,
)
_COMPOUND = regex.compile(rf"(?:{_WORD.pattern})(?:['’-](?:{_WORD.pattern}))*", regex.V1)
_CHUNK = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
INVISIBLE = regex.compile(r"(?! )[\s\p{C}\p{Default_Ignorable_Code_Point}]")
EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]")
# Matches what \X does. Flags are matched first, because in a run of flags \X counts back over all
# the earlier ones for each, which takes quadratic time.
GRAPHEME = regex.compile(r"\p{RI}{2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+|\X")
_VISIBLE = regex.compile(r"[^\s\p{C}\p{M}\p{Default_Ignorable_Code_Point}]")
# \x1c-\x1f are added because `re` counts them as white space, and `regex` does not.
_LAST_WORD_START = regex.compile(r"(?r)[\s\x1c-\x1f][^\s\x1c-\x1f]")
_WORD_END = re.compile(r"\S\s")
# Each starts with a cheap test, so that no long run is read again from each of its characters.
NUMBERS = r"(?:\G|(?<![\p{L}\p{Sc}]))[\p{L}\p{Sc}]*+\p{N}(?:[\p{L}\p{N}%]|[.,:/-](?=\p{N}))*+"
LINKS = (
    r"(?i)\b(?:https?://|www\.)\S+|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    r"|\b[\w.-]{1,253}\.(?:(?:com|org|net|edu|gov|io|biz|info|xyz|uk|de|fr|ru|cn|eu|tv)\b(?:/\S*)?"
    r"|[a-z]{2,6}/\S+)"
)
_NEEDED = (regex.compile(NUMBERS), regex.compile(LINKS))
_ALIGNED_AT_ONCE = 2000  # Longer texts may be aligned in stretches of this many characters.


def word_spans(text: str) -> list[Span]:
    """Find the words: runs of letters and digits, with their accents."""
    return [Span(*match.span()) for match in _WORD.finditer(text)]


def compound_spans(text: str) -> list[Span]:
    """Find the words as `word_spans` does, but keep `isn't` and `well-made` in one piece."""
    return [Span(*match.span()) for match in _COMPOUND.finditer(text)]


def needed_spans(text: str) -> list[Span]:
    """Find the links, addresses and numbers, which a sender needs unchanged. Spans may overlap."""
    return sorted(Span(*match.span()) for pattern in _NEEDED for match in pattern.finditer(text))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def show_invisible(text: str) -> str:
    """Write control characters and other invisible ones as code points, such as <U+200B>."""
    return INVISIBLE.sub(lambda match: f"<U+{ord(match.group()):04X}>", text)


def is_visible(text: str) -> bool:
    return _VISIBLE.search(text) is not None


def splits_an_emoji(original: str, text: str) -> bool:
    """Say whether `text` has broken up an emoji of several code points, such as a flag."""
    if original.isascii() or not (sequences := _emoji_sequences(original)):
        return False
    runs = re.compile(f"[{re.escape(''.join(sorted(set(''.join(sequences)))))}]+")
    before, after = Counter(runs.findall(original)), Counter(runs.findall(text))

    def loose_parts(changed: Counter[str]) -> Counter[str]:
        graphemes = (g for run in changed.elements() for g in GRAPHEME.findall(run))
        return Counter(c for g in graphemes if g not in sequences for c in g if not c.isascii())

    return bool(loose_parts(after - before) - loose_parts(before - after))


@lru_cache(maxsize=4096)
def _emoji_sequences(text: str) -> frozenset[str]:
    return frozenset(g for g in GRAPHEME.findall(text) if len(g) > 1 and EMOJI.search(g))


@lru_cache(maxsize=8)  # The view, the referee and the metrics all measure the same success.
def edit_distance(before: str, after: str, most: float = inf) -> int:
    """Compute the Levenshtein distance. Any above `most` is given as `most + 1`, to save work."""
    cutoff = None if most == inf else int(most)
    # The time taken is the text's length times the width of a diagonal band. That width starts at
    # the hint, and doubles until the distance fits.
    hint = 16
    # The cost of any list of edits is an upper bound on the distance, and so on the band.
    if cutoff is None and len(before) > _ALIGNED_AT_ONCE:
        edits = edits_between(before, after)
        hint = cutoff = sum(max(end - start, len(new)) for start, end, new in edits)
    return Levenshtein.distance(before, after, score_hint=hint, score_cutoff=cutoff)


def differing_words(before: str, after: str) -> tuple[int, str, str]:
    """Strip the whole words that both texts start and end with.

    Returns the position at which the remaining parts start, and the two parts. This makes it cheap
    to inspect one edit in a long document.
    """
    same_start = Prefix.similarity(before, after)
    same_end = Postfix.similarity(before[same_start:], after[same_start:])
    first = _LAST_WORD_START.search(before, 0, same_start)
    last = _WORD_END.search(before, len(before) - same_end)
    start = first.start() + 1 if first else 0
    suffix_length = len(before) - last.start() - 1 if last else 0
    return (
        start,
        before[start : len(before) - suffix_length],
        after[start : len(after) - suffix_length],
    )


def edits_between(before: str, after: str, offset: int = 0) -> list[Edit]:
    """Find a shortest list of edits that turns `before` into `after`.

    `offset` is added to their spans. Long texts that differ throughout are aligned one stretch at a
    time, since aligning them whole would take quadratic time. Their list is correct, but may be a
    little longer than the shortest.
    """
    size, edits, old_start, new_start = _ALIGNED_AT_ONCE, [], 0, 0
    # If the lengths differ a lot, two stretches may have nothing in common to align.
    similar_length = abs(len(before) - len(after)) < size // 4
    if (
        len(before) > size
        and similar_length
        and edit_distance(before, after, size // 4) > size // 4
    ):
        while min(len(before) - old_start, len(after) - new_start) > size:
            old, new = before[old_start : old_start + size], after[new_start : new_start + size]
            # The two stretches are forced to end together, which may be wrong. So keep the
            # alignment only as far as a matching block near the middle.
            matches = Levenshtein.opcodes(old, new).as_matching_blocks()
            middle = (m for m in matches if m.size and m.a + m.size > size // 2)
            match = next(middle, MatchingBlock(size, size, 0))
            step = max(0, size // 2 - match.a)
            edits += _shortest_edits(
                old[: match.a + step], new[: match.b + step], offset + old_start
            )
            old_start, new_start = old_start + match.a + step, new_start + match.b + step
    return edits + _shortest_edits(before[old_start:], after[new_start:], offset + old_start)


def _shortest_edits(before: str, after: str, offset: int) -> list[Edit]:
    return [
        Edit(offset + op.src_start, offset + op.src_end, after[op.dest_start : op.dest_end])
        for op in Levenshtein.opcodes(before, after, score_hint=16)
        if op.tag != "equal"
    ]


def single_character_edits(edits: Iterable[Edit]) -> list[Edit]:
    """Split the edits into substitutions, insertions and deletions of one character each."""
    return [
        Edit(min(start + index, end), min(start + index + 1, end), replacement[index : index + 1])
        for start, end, replacement in edits
        for index in range(max(end - start, len(replacement)))
    ]


def copy_case(original: str, replacement: str) -> str:
    """Give a lower-case replacement the capitals of the text that it replaces."""
    if len(original) > 1 and original.isupper():
        return replacement.upper()
    return replacement[:1].upper() + replacement[1:] if original[:1].isupper() else replacement


def count_changed_words(text: str, edits: Sequence[Edit]) -> tuple[int, int]:
    """Count the space-separated words that the edits touch, and all those of the text."""
    return len(changed_chunks(text, edits)), len(_chunks(text))


def share_of_words_changed(text: str, edits: Sequence[Edit]) -> float:
    changed, words = count_changed_words(text, edits)
    return changed / max(words, 1)


def chunk_spans(text: str) -> list[Span]:
    """Find the chunks: words as spaces separate them, with their punctuation attached."""
    return list(_chunks(text))


@lru_cache(maxsize=256)  # A cap on changed words splits the same original again for each candidate.
def _chunks(text: str) -> tuple[Span, ...]:
    return tuple(Span(*match.span()) for match in _CHUNK.finditer(text))


def changed_chunks(text: str, edits: Sequence[Edit]) -> set[Span]:
    """Find the chunks that the edits touch.

    An edit between two chunks, such as a deleted space, counts for the chunk before it.
    """
    words = _chunks(text)
    changed: set[Span] = set()
    for edit in edits:
        first = bisect_right(words, edit.start, key=lambda word: word.end)
        inside = words[first : bisect_left(words, edit.end, key=lambda word: word.start)]
        before = max(1, bisect_right(words, edit.start, key=lambda word: word.start))
        changed.update(inside or words[before - 1 : before])
    return changed


def token_spans(tokens: Sequence[str], text: str) -> list[Span]:
    """Locate each token in `text`, which is the tokens joined by spaces.

    The text may have been edited inside tokens, so only its spaces are relied on.
    """
    chunks = iter(text.split(" "))
    spans, start = [], 0
    for token in tokens:
        spaces = token.count(" ")
        end = start + spaces + sum(len(next(chunks)) for _ in range(spaces + 1))
        spans.append(Span(start, end))
        start = end + 1
    return spans
