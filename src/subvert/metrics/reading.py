"""An edited text as a reader takes it: beside its original, with plain typos seen through."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import regex
from rapidfuzz.distance import OSA, Levenshtein

from subvert.lexicon.grammar import penn_tags, word_class
from subvert.lexicon.stopwords import is_stopword
from subvert.lexicon.tables import common_words
from subvert.lexicon.wordnet import is_lemma
from subvert.text import words_of

_NEGATOR = regex.compile(
    r"(?i)\b(?:no|not|never|neither|nor|none|nothing|nobody|nowhere|without|cannot)\b|n['’]t\b"
)
_ALWAYS_LEGIBLE = 2  # edits
_LEGIBLE_SHARE = 0.4  # of a longer word's characters
_SHORTEST_RARE_WORD = 5  # WordNet knows too many short strings, such as `fo` and `ast`


class Stretch(NamedTuple):
    """A word, or a few that were split or joined."""

    old: str
    new: str


def as_read(original: str, text: str) -> list[Stretch]:
    """The whole text. Where the change is a plain typo, `new` is put back to `old`."""
    return [Stretch(s.old, s.old) if is_typo(*s) else s for s in _aligned(original, text)]


def is_typo(old: str, new: str) -> bool:
    """Near enough to be recognised, and not spelling a word that could stand there instead."""
    if old == new:
        return True
    before, after = _plain(old), _plain(new)
    legible = max(_ALWAYS_LEGIBLE, _LEGIBLE_SHARE * len(before))
    distance = OSA.distance(before, after)
    if distance > legible + _foreign(before, after):
        return False
    had, has = Counter(words_of(before)), Counter(words_of(after))
    lost, gained = list(had - has), list(has - had)
    if not gained:
        return not lost
    if not had:  # a mark that became a stray letter or two
        return len(after) <= len(before) + 1 and not count_negators(after)
    if not all(map(_is_real, gained)):
        return bool(lost) or distance == 1
    return distance == 1 and len(lost) == len(gained) == 1 and _cannot_replace(*lost, *gained)


def count_negators(text: str) -> int:
    return len(_NEGATOR.findall(text))


def _cannot_replace(old: str, new: str) -> bool:
    """`feast` to `least` is seen for a slip; `brave` to `grave` is not."""
    if count_negators(new) or (count_negators(old) and is_stopword(new)):  # `no` to `so`
        return False
    old_class, new_class = map(word_class, penn_tags([old, new]))
    return old_class != new_class or new == f"{old}s" or old == f"{new}s"


def _aligned(original: str, text: str) -> Iterator[Stretch]:
    before, after = original.split(), text.split()
    opcodes = Levenshtein.opcodes(before, after, score_hint=8)
    for _, run in groupby(opcodes, key=lambda opcode: opcode.tag == "equal"):
        first, *_ = ops = list(run)
        old, new = (
            before[first.src_start : ops[-1].src_end],
            after[first.dest_start : ops[-1].dest_end],
        )
        if len(old) == len(new):
            yield from map(Stretch, old, new)
        else:
            yield Stretch(" ".join(old), " ".join(new))


def _plain(text: str) -> str:
    """In lower case, with no accents and no invisible characters."""
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in parts if unicodedata.category(c) not in ("Mn", "Cf"))


def _foreign(before: str, after: str) -> int:
    """Letters of another script in an English word are read as the ones that they resemble."""
    if before.isascii() and len(before) == len(after):
        return sum(not character.isascii() for character in after)
    return 0


def _is_real(word: str) -> bool:
    # A character of a script with no spaces is a word, and a number means what it says.
    if word.isdigit() or unicodedata.east_asian_width(word[0]) == "W":
        return True
    return word in common_words() or (len(word) >= _SHORTEST_RARE_WORD and is_lemma(word))
