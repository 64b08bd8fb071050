"""The spelling defence, which knows English and any words of the user's own."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import as_file
from itertools import chain
from typing import Any

import regex
from rapidfuzz.distance import OSA

from subvert.lexicon.language import DICTIONARY, is_known, shows_another_language
from subvert.lexicon.tables import common_words
from subvert.text import copy_case

_LETTERS = regex.compile(r"\p{L}+")
# Letters with a digit or sign among them count, so `gr3at` and `gre@t` are one word each.
_MISSPELLABLE = regex.compile(r"(?<![\w'’@#/.])[A-Za-z]+(?:[^\sA-Za-z'’][A-Za-z]+)?(?![\w'’@/])")
_SHORTEST_CORRECTED, _LONGEST_WITH_ONE_SLIP, _LONGEST_CORRECTED = 3, 5, 30


def unknown_words(text: str) -> list[str]:
    """List, in lower case, the words that the defence might change."""
    return [word for word in map(str.lower, _MISSPELLABLE.findall(text)) if _is_unknown(word)]


class Spelling:
    def __init__(self, own_words: Iterable[str] = ()) -> None:
        self._own = frozenset(word for text in own_words for word in unknown_words(text))
        self._corrected = lru_cache(maxsize=100_000)(self._correct)
        self._own_speller = _new_speller()
        for word in sorted(self._own):
            self._own_speller.create_dictionary_entry(word, 1)

    def __call__(self, text: str) -> str:
        """In English text, replace each unknown word by the commonest of the nearest known ones."""
        if shows_another_language(text) or self._is_too_strange(_MISSPELLABLE.findall(text)):
            return text
        return _MISSPELLABLE.sub(lambda word: self._corrected(word.group()), text)

    def _is_too_strange(self, words: Sequence[str]) -> bool:
        """Tell whether most words are unknown, and are not just one slip from a common word."""
        unknown = [w.lower() for w in words if not (is_known(w) or w.lower() in self._own)]
        if len(words) < 2 or 2 * len(unknown) <= len(words):
            return False
        return not all(
            (new in common_words() or new in self._own) and OSA.distance(old, new) <= 1
            for old, new in zip(unknown, map(self._corrected, unknown), strict=True)
        )

    def _correct(self, word: str) -> str:
        from symspellpy import Verbosity

        lower, max_distance = word.lower(), 1 + (len(word) > _LONGEST_WITH_ONE_SLIP)
        if not _is_unknown(lower, self._own):
            return word
        spellers = (self._own_speller, _english_speller())  # in a tie, the user's word wins
        suggestions = (each.lookup(lower, Verbosity.TOP, max_distance) for each in spellers)
        nearest = min(chain(*suggestions), key=lambda near: near.distance, default=None)
        return word if nearest is None or not nearest.distance else copy_case(word, nearest.term)


def _is_unknown(word: str, own_words: frozenset[str] = frozenset()) -> bool:
    return _SHORTEST_CORRECTED <= len(word) <= _LONGEST_CORRECTED and not all(
        part in _english_speller().words or part in common_words() or part in own_words
        for part in _LETTERS.findall(word)
    )


def _new_speller() -> Any:
    from symspellpy import SymSpell

    return SymSpell(max_dictionary_edit_distance=2)


@cache
def _english_speller() -> Any:
    speller = _new_speller()
    with as_file(DICTIONARY) as path:
        speller.load_dictionary(path, term_index=0, count_index=1)
    return speller
