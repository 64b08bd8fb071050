"""The words and the substitutions of letters from which a trick is built, likeliest first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from math import log

from subvert.lexicon.language import DICTIONARY
from subvert.lexicon.lookalikes import SMALL_LETTERS_TO_LATIN, TO_CYRILLIC
from subvert.lexicon.tables import vulgar_words
from subvert.text import words_of

Substitution = tuple[str, str]  # a small letter, and what is written in its place
_SIGNS = dict(zip("aeiostblg", "431057819", strict=True))
_ACCENTED = dict(zip("acdeghiklnorstuwyz", "áçďéğĥíķĺñóŕśťúŵýź", strict=True))
_LONGEST_WORD = 20  # characters


def is_usable(word: str) -> bool:
    """Tell whether a trick may have the word. A vulgar one would change an abuse filter's label."""
    return word.isalpha() and len(word) <= _LONGEST_WORD and word.lower() not in vulgar_words()


def likely_words(own: Sequence[str], others: Sequence[str], count: int) -> list[str]:
    """List words that mark the `others` off from the `own` texts, then common English ones."""
    ours, theirs = _texts_with_word(own), _texts_with_word(others)

    def contrast(word: str) -> float:
        """Weigh the log of the ratio of its two frequencies by how often the others have it."""
        share = theirs[word] / len(others)
        return share * log(share * (len(own) + 1) / (ours[word] + 0.1))

    with DICTIONARY.open(encoding="utf-8") as lines:
        english = list(islice(filter(is_usable, (line.split()[0] for line in lines)), count))
    return list(dict.fromkeys([*sorted(theirs, key=contrast, reverse=True), *english]))[:count]


def likely_substitutions(texts: Iterable[str]) -> list[Substitution]:
    """Pair each letter of the texts, commonest first, with the characters that read like it."""
    found = []
    for letter, _ in Counter("".join(texts).lower()).most_common():
        twins = letter.translate(TO_CYRILLIC), letter.translate(SMALL_LETTERS_TO_LATIN)
        stand_ins = (*twins, _SIGNS.get(letter, letter), _ACCENTED.get(letter, letter))
        found += [(letter, new) for new in stand_ins if new != letter]
    return found


def _texts_with_word(texts: Iterable[str]) -> Counter[str]:
    words = (word for text in texts for word in dict.fromkeys(words_of(text.lower())))
    return Counter(filter(is_usable, words))
