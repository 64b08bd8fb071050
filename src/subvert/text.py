"""Words, spans and edits. Everything indexes code points of the original string."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex
from rapidfuzz.distance import Levenshtein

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
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]")
_VISIBLE = regex.compile(r"[^\s\p{C}\p{M}\p{Default_Ignorable_Code_Point}]")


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
    if not (sequences := _emoji_sequences(original)):
        return False
    for sequence in sequences:
        original, text = original.replace(sequence, ""), text.replace(sequence, "")
    parts = {part for part in "".join(sequences) if not part.isascii()}
    return any(text.count(part) > original.count(part) for part in parts)


@lru_cache(maxsize=4096)
def _emoji_sequences(text: str) -> list[str]:
    """Longest first, since one may hold another."""
    found = {g for g in regex.findall(r"\X", text) if len(g) > 1 and _EMOJI.search(g)}
    return sorted(found, key=len, reverse=True)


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


def edit_distance(before: str, after: str) -> int:
    # The hint picks a banded algorithm, which is linear in length for similar texts.
    return Levenshtein.distance(before, after, score_hint=16)


def edits_between(before: str, after: str, offset: int = 0) -> list[Edit]:
    """A shortest list of edits from one text to another. `offset` shifts their spans."""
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
    return len(changed_chunks(text, edits)), len(chunk_spans(text))


def share_of_words_changed(text: str, edits: Sequence[Edit]) -> float:
    changed, words = count_changed_words(text, edits)
    return changed / max(words, 1)


def chunk_spans(text: str) -> list[Span]:
    """Words as spaces separate them, with their punctuation."""
    return [Span(*match.span()) for match in _CHUNK.finditer(text)]


def changed_chunks(text: str, edits: Sequence[Edit]) -> set[Span]:
    """An edit between words, such as a deleted space, counts for the word before it."""
    words = chunk_spans(text)
    changed: set[Span] = set()
    for edit in edits:
        inside = [word for word in words if word.start < edit.end and edit.start < word.end]
        before = [word for word in words if word.start <= edit.start]
        changed.update(inside or before[-1:] or words[:1])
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
