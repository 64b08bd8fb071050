"""An edited text as a reader takes it: beside its original, with plain typos seen through."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, product
from typing import NamedTuple

import regex
from rapidfuzz.distance import OSA, Levenshtein

from subvert.lexicon.grammar import penn_tags, word_class
from subvert.lexicon.lookalikes import SMALL_LETTERS_TO_LATIN
from subvert.lexicon.stopwords import is_stopword
from subvert.lexicon.tables import common_words
from subvert.lexicon.wordnet import is_lemma
from subvert.text import words_of

_AUXILIARIES = "is|are|was|were|ai|do|does|did|has|have|had|ca|wo|could|should|would"
_NEGATOR = regex.compile(
    r"(?i)\b(?:no|not|never|neither|nor|none|nothing|nobody|nowhere|without|cannot)\b"
    rf"|\bn['’]t\b|\b(?:{_AUXILIARIES}|must|need|might|sha)n['’]?t\b"
)
_NEGATING_PREFIXES = ("un", "non", "dis", "in", "im")
_NUMBER = regex.compile(r"-?\d+(?:[.,/:]\d+)*")
_PICTURE = regex.compile(r"\p{Extended_Pictographic}|[:;]-?[()]")
_ALWAYS_LEGIBLE = 2  # edits
_LEGIBLE_SHARE = 0.4  # of a longer word's characters
_SHORTEST_RARE_WORD = 5  # WordNet knows too many short strings, such as `fo` and `ast`


class WordPair(NamedTuple):
    """A word, or a few that were split or joined."""

    old: str
    new: str


def as_read(original: str, text: str) -> list[WordPair]:
    """Pair each word with its original, and undo each change that is a plain typo."""
    return [WordPair(s.old, s.old) if is_typo(*s) else s for s in _aligned(original, text)]


def is_typo(old: str, new: str) -> bool:
    """Tell whether the new word is still recognisable, and spells nothing else that would fit."""
    if old == new:
        return True
    before, after = _plain(old), _plain(new)
    distance = OSA.distance(before, after)
    effort = distance - _count_non_ascii(before, after) / 2
    legible = max(_ALWAYS_LEGIBLE, _LEGIBLE_SHARE * len(before))
    if before[:2] == after[:2] and before[-2:] == after[-2:]:  # readers lean on a word's ends
        legible = max(legible, len(after) / 2)
    if (
        effort > legible
        or distance >= max(2, len(before))
        or _changes_the_sense(before, after, effort)
    ):
        return False
    had, has = Counter(words_of(before)), Counter(words_of(after))
    lost, gained = list(had - has), list(has - had)
    if not gained:
        return not lost or (distance == 1 and bool(has))
    if len(had) == 1 and " " not in after and "".join(words_of(after)) in had:  # `me!at`
        return True
    if not had:  # a mark that became a stray letter or two
        return True
    if not all(_is_real_word(word, new[:1].isupper()) for word in gained):
        return bool(lost) or distance == 1
    same_letters = "".join(words_of(before)) == after and count_negators(after)  # `dont`
    one_slip = distance == 1 and len(lost) == len(gained) == 1
    return bool(same_letters) or (one_slip and _cannot_replace(*lost, *gained))


def count_negators(text: str) -> int:
    return len(_NEGATOR.findall(_plain(text)))


def changed_words(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Pair each word that was lost with each word that was gained."""
    had, has = set(words_of(_plain(old))), set(words_of(_plain(new)))
    return product(had - has, has - had)


def gains_negating_prefix(old: str, new: str) -> bool:
    return len(old) > 3 and new.startswith(tuple(p + old[:3] for p in _NEGATING_PREFIXES))


def _changes_the_sense(before: str, after: str, effort: float) -> bool:
    """Tell whether a small change alters a negation, a number or an emoji."""
    negators = count_negators(after) - count_negators(before)
    numbers = _NUMBER.findall(before)
    return (
        negators > 0
        or (negators < 0 and effort > 1)
        or (bool(numbers) and numbers != _NUMBER.findall(after))
        or _PICTURE.findall(before) != _PICTURE.findall(after)
        or any(gains_negating_prefix(*pair) for pair in changed_words(before, after))
    )


def _cannot_replace(old: str, new: str) -> bool:
    """Tell whether the new word cannot stand in the old one's place, as `least` for `feast`."""
    if count_negators(old) and (is_stopword(new) or new == "one"):  # `no` to `so`
        return False
    old_class, new_class = map(word_class, penn_tags([old, new]))
    return old_class != new_class or new == f"{old}s" or old == f"{new}s"


def _aligned(original: str, text: str) -> Iterator[WordPair]:
    before, after = original.split(), text.split()
    opcodes = Levenshtein.opcodes(before, after, score_hint=8)
    for _, run in groupby(opcodes, key=lambda opcode: opcode.tag == "equal"):
        first, *_ = ops = list(run)
        old = before[first.src_start : ops[-1].src_end]
        new = after[first.dest_start : ops[-1].dest_end]
        if len(old) == len(new):
            yield from map(WordPair, old, new)
        else:
            yield WordPair(" ".join(old), " ".join(new))


def _plain(text: str) -> str:
    """Put the text in lower case, with no accents, invisible characters or look-alikes."""
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in parts if unicodedata.category(c) not in ("Mn", "Cf")).translate(
        SMALL_LETTERS_TO_LATIN
    )


def _count_non_ascii(before: str, after: str) -> int:
    """Count the non-ASCII letters in an English word, which mislead less than wrong Latin ones."""
    if before.isascii() and len(before) == len(after):
        return sum(not character.isascii() for character in after)
    return 0


def _is_real_word(word: str, may_be_name: bool) -> bool:
    # A character of a script with no spaces is a word, and a number means what it says.
    if word.isdigit() or unicodedata.east_asian_width(word[0]) == "W":
        return True
    long_enough = len(word) >= _SHORTEST_RARE_WORD - may_be_name
    return word in common_words() or (long_enough and is_lemma(word))
