"""Whether an edit spells a real English word, which can change what the text means."""

from collections import Counter

from subvert.lexicon.tables import common_words
from subvert.text import words_of


def makes_real_word(before: str, after: str) -> bool:
    """True for `not` to `now`, and for `notable` to `not able`."""
    gained = Counter(words_of(after.lower())) - Counter(words_of(before.lower()))
    return not common_words().isdisjoint(gained)
