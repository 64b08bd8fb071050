"""Whether an edit spells a real English word, which can change what the text means."""

from collections import Counter
from functools import cache

from subvert import store
from subvert.bundled import LEXICON_FOLDER
from subvert.text import words_of


def makes_real_word(before: str, after: str) -> bool:
    """True for `not` to `now`, and for `notable` to `not able`."""
    gained = Counter(words_of(after.lower())) - Counter(words_of(before.lower()))
    return not _english_words().isdisjoint(gained)


@cache
def _english_words() -> frozenset[str]:
    return frozenset(
        store.read_table(LEXICON_FOLDER / "words.parquet", "lexicon")["word"].to_pylist()
    )
