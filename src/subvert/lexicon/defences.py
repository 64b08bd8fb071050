"""Clean-ups that stand in front of a model. Neither adds nor removes a space between words."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce
from importlib.resources import as_file, files
from typing import Any

import regex

from subvert.errors import unknown_name
from subvert.lexicon.tables import common_words
from subvert.text import copy_case

# A joiner or selector does real work after an emoji, and in scripts such as Persian.
_INVISIBLE = regex.compile(
    r"(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f[\p{L}\p{M}--\p{Latin}\p{Cyrillic}"
    r"\p{Greek}]])[\u200c\u200d\ufe0f]"
    r"|[[\p{Default_Ignorable_Code_Point}\p{Cc}]--[\s\u200c\u200d\ufe0f]]"
    r"|(?<=\p{Latin})\p{Mn}+",
    regex.V1,
)
_UNUSUAL = regex.compile(r"(?=.?[^\x00-\x7f])\X", regex.S)
_LETTERS = regex.compile(r"\p{L}+")
_LATIN = regex.compile(r"\p{Latin}")
# Letters with a digit or sign among them count, so `gr3at` and `gre@t` are one word each.
_MISSPELLABLE = regex.compile(r"(?<![\w'’@#/.])[A-Za-z]+(?:[^\sA-Za-z'’][A-Za-z]+)?(?![\w'’@/])")
_SHORTEST_CORRECTED, _LONGEST_WITH_ONE_SLIP, _LONGEST_CORRECTED = 3, 5, 30


def clean_unicode(text: str) -> str:
    """NFKC, no invisible characters or stray marks, and Latin words all in Latin letters."""
    text = _INVISIBLE.sub("", _UNUSUAL.sub(lambda found: _plainer(found.group()), text))
    return _LETTERS.sub(lambda word: _in_latin(word.group()), text)


def correct_spelling(text: str) -> str:
    """Each unknown English word becomes the commonest of the nearest known ones."""
    return _MISSPELLABLE.sub(lambda word: _corrected(word.group()), text)


DEFENCES = {"unicode": clean_unicode, "spelling": correct_spelling}


def defence_of(names: Sequence[str]) -> Callable[[str], str] | None:
    """Unicode comes first, so that spelling sees plain letters."""
    for name in names:
        if name not in DEFENCES:
            raise unknown_name("defence", name, DEFENCES)
    steps = [step for name, step in DEFENCES.items() if name in names]
    return (lambda text: reduce(lambda so_far, step: step(so_far), steps, text)) if steps else None


def _plainer(grapheme: str) -> str:
    """NFKC would write a lone accent, as in `don´t`, as a space and a mark."""
    plain = unicodedata.normalize("NFKC", grapheme)
    return grapheme if " " in plain and not grapheme[0].isspace() else plain


def _in_latin(word: str) -> str:
    if word.isascii() or not _LATIN.search(word):
        return word
    return "".join(letter if _LATIN.match(letter) else _latin_twin(letter) for letter in word)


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
    with as_file(files("symspellpy") / "frequency_dictionary_en_82_765.txt") as path:
        speller.load_dictionary(path, term_index=0, count_index=1)
    return speller
