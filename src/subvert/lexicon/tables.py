"""The bundled word tables, which tools/build_lexicon.py makes."""

from collections import Counter
from functools import cache

from subvert.bundled import LEXICON_FOLDER
from subvert.storage import store
from subvert.text import differing_words, words_of


@cache
def related_words(name: str) -> dict[str, list[str]]:
    table = store.read_table(LEXICON_FOLDER / f"{name}.parquet", "lexicon")
    return dict(zip(table["word"].to_pylist(), table["related"].to_pylist(), strict=True))


@cache
def common_words() -> frozenset[str]:
    return _word_list("words")


@cache
def vulgar_words() -> frozenset[str]:
    return _word_list("vulgar")


def _word_list(name: str) -> frozenset[str]:
    table = store.read_table(LEXICON_FOLDER / f"{name}.parquet", "lexicon")
    return frozenset(table["word"].to_pylist())


def makes_real_word(before: str, after: str) -> bool:
    """Tell whether the edit wrote a common word: `not` to `now`, or `notable` to `not able`."""
    _, before, after = differing_words(before, after)
    gained = Counter(words_of(after.lower())) - Counter(words_of(before.lower()))
    return not common_words().isdisjoint(gained)
