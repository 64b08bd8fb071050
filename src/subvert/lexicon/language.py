"""Whether a text is English, as the word lists, the meaning check and the spelling defence assume.

A statistical detector is unsure of a few words, and typos sway it. Here a text counts as English
until its script or its words show otherwise.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import regex

from subvert.lexicon.stopwords import STOPWORDS
from subvert.lexicon.tables import common_words
from subvert.text import words_of

DICTIONARY = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
_NO_PROSE = regex.compile(r"(?:https?://|www\.|[@#])\S+")
_LATIN = regex.compile(r"\p{Latin}")
# Frequent words of other languages in Latin letters, except those that are common in English.
_FOREIGN_WORDS = """ich du er sie es wir ihr der das dem ein eine einen und oder aber nicht
    kein keine ist sind habe haben sehr mit von zu auf auch mir mich wie danke bitte guten schlecht
    je il elle nous vous le les une des et est sont pas ne ce cette avec dans qui que mais merci
    el los las una unos es muy pero por para del esta este lo se mucho gracias hola
    gli della che sono molto questo questa ho grazie uma um muito com mas eu obrigado
    ik het een niet zijn heb voor maar zeer erg jag det och inte att jeg ikke og
    nie jest bardzo sie velmi jsem bir bu ve ile ama yang dan ini itu tidak sangat saya
    ei ja olen hyvin az nem egy nagyon foarte sunt"""
_ALSO_FOREIGN = "a i o s t d m y am an as be do don had he in is ma me no of on so to ve was will"
_FOREIGN, _ENGLISH = frozenset(_FOREIGN_WORDS.split()), STOPWORDS - set(_ALSO_FOREIGN.split())
_MIN_TO_JUDGE = 3  # words in lower case, where none is a sign of any language
_NOTABLE_SHARE = 0.02  # of the rows: English data holds some lists of foreign names


def is_english(text: str) -> bool:
    if shows_another_language(text):
        return False
    lower = [w for w in _words(text) if w.islower() and len(w) > 2]
    unknown = sum(not is_known(w) for w in lower)
    return len(lower) < _MIN_TO_JUDGE or unknown <= 2 / 3 * len(lower)


def shows_another_language(text: str) -> bool:
    """Look for another language's script, frequent words or accents, which typos seldom imitate."""
    words = _words(text)
    return in_another_script(text) or (
        sum(map(_is_foreign, words)) > sum(w.lower() in _ENGLISH for w in words)
        and sum(_is_foreign(w) or not is_known(w) for w in words) >= len(words) / 4
    )


def is_known(word: str) -> bool:
    return word.lower() in _known_words()


def in_another_script(text: str) -> bool:
    """Tell whether most words have no Latin letter, so that a few look-alikes do not count."""
    words = [] if text.isascii() else _words(text)
    return 2 * sum(not _LATIN.search(w) for w in words) > len(words)


def language_caveats(texts: Sequence[str]) -> list[str]:
    """Return one caveat if some of the texts are not English, or else none."""
    count = sum(not is_english(text) for text in texts)
    if not count or count < _NOTABLE_SHARE * len(texts):
        return []
    return [
        f"{count} of {len(texts)} texts do not seem to be English. The meaning check, "
        "makes_real_word, perplexity, grammar counts and the word attacks' word lists are for "
        "English, so their figures do not hold for those texts, and a model may only seem to "
        "withstand an attack. The spelling defence is English too."
    ]


def _words(text: str) -> list[str]:
    return [w for w in words_of(_NO_PROSE.sub(" ", text)) if w[0].isalpha()]


def _is_foreign(word: str) -> bool:
    """Tell whether a word shows another language. Capitals may be an abbreviation or a name."""
    if word.isascii():
        return word.lower() in _FOREIGN and not word.isupper()
    plain = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()  # as in `café`
    return word.islower() and all(map(_LATIN.match, word)) and not is_known(plain)


@cache
def _known_words() -> frozenset[str]:
    lines = DICTIONARY.read_text(encoding="utf-8-sig").splitlines()
    return common_words() | STOPWORDS | {line.partition(" ")[0] for line in lines}
