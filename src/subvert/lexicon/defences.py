"""Clean-ups that stand in front of a model. Neither adds nor removes a space between words."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce
from importlib.resources import as_file
from typing import Any

import regex
from rapidfuzz.distance import OSA

from subvert.errors import unknown_name
from subvert.lexicon.language import DICTIONARY, in_another_script, is_known, shows_another_language
from subvert.lexicon.tables import common_words
from subvert.text import GRAPHEME, copy_case

# A joiner or selector does real work after an emoji, and in scripts such as Persian.
_INVISIBLE = regex.compile(
    r"(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f[\p{L}\p{M}--\p{Latin}\p{Cyrillic}"
    r"\p{Greek}]])[\u200c\u200d\ufe0f]"
    r"|[[\p{Default_Ignorable_Code_Point}\p{Cc}]--[\s\u200c\u200d\ufe0f]]"
    r"|(?<=\p{Latin})\p{Mn}+",
    regex.V1,
)
_UNUSUAL = regex.compile(rf"(?=.?[^\x00-\x7f])(?:{GRAPHEME.pattern})", regex.S)
_LETTERS = regex.compile(r"\p{L}+")
_LATIN = regex.compile(r"\p{Latin}")
# Letters with a digit or sign among them count, so `gr3at` and `gre@t` are one word each.
_MISSPELLABLE = regex.compile(r"(?<![\w'’@#/.])[A-Za-z]+(?:[^\sA-Za-z'’][A-Za-z]+)?(?![\w'’@/])")
_SHORTEST_CORRECTED, _LONGEST_WITH_ONE_SLIP, _LONGEST_CORRECTED = 3, 5, 30


def clean_unicode(text: str) -> str:
    """NFKC, no invisible characters or stray marks, and Latin words all in Latin letters."""
    text = _INVISIBLE.sub("", _UNUSUAL.sub(lambda found: _plainer(found.group()), text))
    foreign = in_another_script(text)
    return _LETTERS.sub(lambda word: _in_latin(word.group(), foreign), text)


def correct_spelling(text: str) -> str:
    """In an English text, each unknown word becomes the commonest of the nearest known ones."""
    if shows_another_language(text) or _is_too_strange(_MISSPELLABLE.findall(text)):
        return text
    return _MISSPELLABLE.sub(lambda word: _corrected(word.group()), text)


DEFENCES = {"unicode": clean_unicode, "spelling": correct_spelling}


def defence_of(names: Sequence[str]) -> Callable[[str], str] | None:
    """Unicode comes first, so that spelling sees plain letters."""
    for name in names:
        if name not in DEFENCES:
            raise unknown_name("defence", name, DEFENCES)
    steps = [step for name, step in DEFENCES.items() if name in names]
    return (lambda text: reduce(lambda so_far, step: step(so_far), steps, text)) if steps else None


def _is_too_strange(words: Sequence[str]) -> bool:
    """Most of several words are unknown, and not all one slip from a common word."""
    unknown = [word for word in words if not is_known(word)]
    if len(words) < 2 or 2 * len(unknown) <= len(words):
        return False
    mended = ((word.lower(), _corrected(word).lower()) for word in unknown)
    return not all(new in common_words() and OSA.distance(old, new) <= 1 for old, new in mended)


def _plainer(grapheme: str) -> str:
    """NFKC would write a lone accent, as in `don´t`, as a space and a mark."""
    plain = unicodedata.normalize("NFKC", grapheme)
    return grapheme if " " in plain and not grapheme[0].isspace() else plain


def _in_latin(word: str, text_is_foreign: bool) -> str:
    """A Russian word with one Latin letter in it is still a Russian word."""
    if word.isascii() or not _LATIN.search(word):
        return word
    folded = "".join(letter if _LATIN.match(letter) else _latin_twin(letter) for letter in word)
    mostly_latin = 2 * len(_LATIN.findall(word)) > len(word)
    is_whole = len(_LATIN.findall(folded)) == len(folded)
    return folded if mostly_latin or (is_whole and not text_is_foreign) else word


@cache
def _latin_twin(letter: str) -> str:
    from confusable_homoglyphs.confusables import confusables_data

    twins = (twin["c"] for twin in confusables_data.get(letter, ()))
    return next((twin for twin in twins if twin.isascii() and twin.isalpha()), letter)


@lru_cache(maxsize=100_000)
def _corrected(word: str) -> str:
    from symspellpy import Verbosity

    lower, speller = word.lower(), _speller()
    parts = _LETTERS.findall(lower)
    if not _SHORTEST_CORRECTED <= len(word) <= _LONGEST_CORRECTED or all(
        part in speller.words or part in common_words() for part in parts
    ):
        return word
    found = speller.lookup(lower, Verbosity.TOP, 1 + (len(word) > _LONGEST_WITH_ONE_SLIP))
    return copy_case(word, found[0].term) if found else word


@cache
def _speller() -> Any:
    from symspellpy import SymSpell

    speller = SymSpell(max_dictionary_edit_distance=2)
    with as_file(DICTIONARY) as path:
        speller.load_dictionary(path, term_index=0, count_index=1)
    return speller
