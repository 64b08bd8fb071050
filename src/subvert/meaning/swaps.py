"""Whether a new word could stand for the old one. An inference model overlooks many that cannot."""

from collections import Counter

from rapidfuzz.distance import OSA

from subvert.lexicon.stopwords import is_stopword
from subvert.lexicon.tables import related_words
from subvert.lexicon.wordnet import base_forms, synset_lemmas
from subvert.text import words_of


def is_related(old: str, new: str) -> bool:
    """Tell whether each content word lost or gained is related to one on the other side."""
    before, after = words_of(old.lower()), words_of(new.lower())
    if OSA.distance("".join(before), "".join(after)) <= 1:
        return True
    had, has = Counter(before), Counter(after)
    lost, gained = had - has, has - had
    return all(
        is_stopword(word) or any(_are_akin(word, other) for other in others)
        for words, others in ((lost, gained), (gained, lost))
        for word in words
    )


def _are_akin(one: str, other: str) -> bool:
    return _is_listed(one, other) or _is_listed(other, one)


def _is_listed(word: str, other: str) -> bool:
    forms, neighbours = base_forms(word), related_words("counter_fitted")
    near = {*forms, *synset_lemmas(word), *(n for form in forms for n in neighbours.get(form, ()))}
    return not near.isdisjoint(base_forms(other))
