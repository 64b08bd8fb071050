"""Words, spans and edits. Everything indexes code points of the original string."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf

import regex
from rapidfuzz.distance import Levenshtein, MatchingBlock, Postfix, Prefix

from subvert.records import Edit, Span

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
# Scripts without spaces count one word a character.
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|(?:[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]\p{{M}}*+(?<![\ufe0f\u20e3]))+",
    regex.V1,
)
_COMPOUND = regex.compile(rf"(?:{_WORD.pattern})(?:['’-](?:{_WORD.pattern}))*", regex.V1)
_CHUNK = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
INVISIBLE = regex.compile(r"(?! )[\s\p{C}\p{Default_Ignorable_Code_Point}]")
EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]")
# As \X, which for each flag in a row of them counts back over all the others.
GRAPHEME = regex.compile(r"\p{RI}{2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+|\X")
_VISIBLE = regex.compile(r"[^\s\p{C}\p{M}\p{Default_Ignorable_Code_Point}]")
_LAST_WORD_START = regex.compile(r"(?r)[\s\x1c-\x1f][^\s\x1c-\x1f]")  # the spaces of `re`
_WORD_END = re.compile(r"\S\s")
_ALIGNED_AT_ONCE = 2000  # characters


def word_spans(text: str) -> list[Span]:
    """Runs of letters and digits, with their accents."""
    return [Span(*match.span()) for match in _WORD.finditer(text)]


def compound_spans(text: str) -> list[Span]:
    """As `word_spans`, but `isn't` and `well-made` are one word each."""
    return [Span(*match.span()) for match in _COMPOUND.finditer(text)]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def show_invisible(text: str) -> str:
    """Control characters and the like, as their code points."""
    return INVISIBLE.sub(lambda found: f"<U+{ord(found.group()):04X}>", text)


def is_visible(text: str) -> bool:
    return _VISIBLE.search(text) is not None


def splits_an_emoji(original: str, text: str) -> bool:
    """Whether a part is left of one that takes several code points, as flags and professions do."""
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


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The text with the edits spliced in. Raises ValueError if they overlap or overrun it."""
    parts: list[str] = []
    cursor = 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if not cursor <= start <= end <= len(text):
            raise ValueError(f"the edit at {start}:{end} overlaps another or leaves the text")
        parts += (text[cursor:start], replacement)
        cursor = end
    return "".join(parts) + text[cursor:]


@lru_cache(maxsize=8)  # the view, the referee and the metrics each measure a success
def edit_distance(before: str, after: str, most: float = inf) -> int:
    """Any distance above `most` comes back as `most + 1`, which takes less work to find."""
    cutoff = None if most == inf else int(most)
    # The work is the length times the width of a band, which starts at the hint and doubles.
    hint = 16
    if cutoff is None and len(before) > _ALIGNED_AT_ONCE:  # any list of edits bounds the band
        edits = edits_between(before, after)
        hint = cutoff = sum(max(end - start, len(new)) for start, end, new in edits)
    return Levenshtein.distance(before, after, score_hint=hint, score_cutoff=cutoff)


def differing_words(before: str, after: str) -> tuple[int, str, str]:
    """Cut off the whole words that both texts start and end with. Also returns the rest's start.

    One edit in a long document then costs little to look at.
    """
    same_start = Prefix.similarity(before, after)
    same_end = Postfix.similarity(before[same_start:], after[same_start:])
    first = _LAST_WORD_START.search(before, 0, same_start)
    last = _WORD_END.search(before, len(before) - same_end)
    start = first.start() + 1 if first else 0
    rest = len(before) - last.start() - 1 if last else 0
    return start, before[start : len(before) - rest], after[start : len(after) - rest]


def edits_between(before: str, after: str, offset: int = 0) -> list[Edit]:
    """A shortest list of edits from one text to another. `offset` shifts their spans.

    Long texts that differ all along are aligned a stretch at a time, since the whole would take
    quadratic time. Their list is right, but may be a little longer than the shortest.
    """
    size, edits, here, there = _ALIGNED_AT_ONCE, [], 0, 0
    few = abs(len(before) - len(after)) < size // 4  # or else a stretch may share nothing
    if len(before) > size and few and edit_distance(before, after, size // 4) > size // 4:
        while min(len(before) - here, len(after) - there) > size:
            old, new = before[here : here + size], after[there : there + size]
            # Its end is aligned by force, so only the part up to a match in the middle is kept.
            matches = Levenshtein.opcodes(old, new).as_matching_blocks()
            middle = (m for m in matches if m.size and m.a + m.size > size // 2)
            match = next(middle, MatchingBlock(size, size, 0))
            step = max(0, size // 2 - match.a)
            edits += _shortest_edits(old[: match.a + step], new[: match.b + step], offset + here)
            here, there = here + match.a + step, there + match.b + step
    return edits + _shortest_edits(before[here:], after[there:], offset + here)


def _shortest_edits(before: str, after: str, offset: int) -> list[Edit]:
    return [
        Edit(offset + op.src_start, offset + op.src_end, after[op.dest_start : op.dest_end])
        for op in Levenshtein.opcodes(before, after, score_hint=16)
        if op.tag != "equal"
    ]


def single_character_edits(edits: Iterable[Edit]) -> list[Edit]:
    """The same change, as substitutions, insertions and deletions of one character each."""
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
    """How many of the original's space-separated words the edits touch, and how many it has."""
    return len(changed_chunks(text, edits)), len(_chunks(text))


def share_of_words_changed(text: str, edits: Sequence[Edit]) -> float:
    changed, words = count_changed_words(text, edits)
    return changed / max(words, 1)


def chunk_spans(text: str) -> list[Span]:
    """Words as spaces separate them, with their punctuation."""
    return list(_chunks(text))


@lru_cache(maxsize=256)  # a cap on words asks about one original for each of its candidates
def _chunks(text: str) -> tuple[Span, ...]:
    return tuple(Span(*match.span()) for match in _CHUNK.finditer(text))


def changed_chunks(text: str, edits: Sequence[Edit]) -> set[Span]:
    """An edit between words, such as a deleted space, counts for the word before it."""
    words = _chunks(text)
    changed: set[Span] = set()
    for edit in edits:
        first = bisect_right(words, edit.start, key=lambda word: word.end)
        inside = words[first : bisect_left(words, edit.end, key=lambda word: word.start)]
        before = max(1, bisect_right(words, edit.start, key=lambda word: word.start))
        changed.update(inside or words[before - 1 : before])
    return changed


def token_spans(tokens: Sequence[str], text: str) -> list[Span]:
    """Where each token lies in `text`: the tokens joined by spaces, perhaps edited inside."""
    chunks = iter(text.split(" "))
    spans, start = [], 0
    for token in tokens:
        spaces = token.count(" ")
        end = start + spaces + sum(len(next(chunks)) for _ in range(spaces + 1))
        spans.append(Span(start, end))
        start = end + 1
    return spans
