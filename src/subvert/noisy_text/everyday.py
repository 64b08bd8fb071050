"""Changes that happen to a word by accident.

Each function takes a word with its punctuation, and with the space after it if there is one. It
returns the word changed, or as it was if this kind of change does not apply.
"""

import unicodedata
from collections.abc import Callable, Sequence
from random import Random

import regex

from subvert.lexicon.keyboard import neighbouring_keys
from subvert.lexicon.tables import related_words
from subvert.text import copy_case

Change = Callable[[str, Random], str]
_LETTER = regex.compile(r"\p{L}(?!\p{M})")
_TWO_LETTERS = regex.compile(r"(\p{L})(?!\1)\p{L}(?!\p{M})")
_LETTERS = regex.compile(r"(?<![\p{L}'’])\p{L}+(?![\p{L}'’])")
_PUNCTUATION = regex.compile(
    r"""(?P<of_a_number>
        (?<![\p{L}\p{N}.\-]) (?: [-‐‑–]\p{Sc}?\.? | \. ) (?=\d)  # a sign, or a leading point
        | (?<=\d) \p{P}+ (?=\d) | (?<=\d[eE]) - (?=\d)
        | [%％٪‰‱] | (?<=\d) [′″]
    ) | \p{P}""",
    regex.VERBOSE,
)
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}]\p{Mn}*)\p{Mn}")
_BETWEEN_LETTERS = regex.compile(r"(?<=\p{L})(?=\p{L})")
_PAIRS = "rn/m cl/d vv/w li/h l/1 l/I i/l i/1 o/0 O/0 S/5 s/5 B/8 Z/2 e/c a/o h/b n/u t/f g/q v/y"
_MISREAD = [way for pair in _PAIRS.split() for way in (pair.split("/"), pair.split("/")[::-1])]


def one_of(word: str, rng: Random, edits: Sequence[tuple[int, int, str]]) -> str:
    """Apply one of the edits, chosen at random. Each is (start, end, replacement)."""
    if not edits:
        return word
    start, end, new = rng.choice(edits)
    return word[:start] + new + word[end:]


def keyboard(word: str, rng: Random) -> str:
    letters = (match.span() for match in _LETTER.finditer(word))
    keys = [(a, b, key) for a, b in letters for key in neighbouring_keys(word[a]) if key.isalpha()]
    return one_of(word, rng, keys)


def swapped(word: str, rng: Random) -> str:
    pairs = _TWO_LETTERS.finditer(word, overlapped=True)
    return one_of(word, rng, [(pair.start(), pair.end(), pair[0][::-1]) for pair in pairs])


def dropped(word: str, rng: Random) -> str:
    letters = [(match.start(), match.end(), "") for match in _LETTER.finditer(word)]
    return one_of(word, rng, letters) if len(letters) > 1 else word


def doubled(word: str, rng: Random) -> str:
    return one_of(
        word, rng, [(match.start(), match.end(), match[0] * 2) for match in _LETTER.finditer(word)]
    )


def misspelt(word: str, rng: Random) -> str:
    """Misspell the word as learners do, or else with a typo from codespell's list."""

    def misspellings(lower: str) -> list[str]:
        return related_words("toefl_spell").get(lower) or related_words("codespell").get(lower, [])

    options = ((m, wrong) for m in _LETTERS.finditer(word) for wrong in misspellings(m[0].lower()))
    return one_of(
        word,
        rng,
        [(match.start(), match.end(), copy_case(match[0], wrong)) for match, wrong in options],
    )


def misread(word: str, rng: Random) -> str:
    """Confuse characters of similar shape, as optical character recognition does."""
    ways = [(old, new) for old, new in _MISREAD if old in word]
    places = ((at, old, new) for old, new in ways for at in range(len(word)))
    return one_of(
        word, rng, [(a, a + len(old), new) for a, old, new in places if word.startswith(old, a)]
    )


def recased(word: str, rng: Random) -> str:
    others = sorted({word.lower(), word.upper(), word.capitalize()} - {word})
    return rng.choice(others) if others else word


def unpunctuated(word: str, rng: Random) -> str:
    bare = _PUNCTUATION.sub(lambda mark: mark["of_a_number"] or "", word)
    return bare if bare.strip() else ""


def unaccented(word: str, rng: Random) -> str:
    parts = unicodedata.normalize("NFD", word)
    bare = _ACCENTS.sub("", parts)
    return word if bare == parts else unicodedata.normalize("NFC", bare)


def respaced(word: str, rng: Random) -> str:
    """Split the word in two, or join it to the next. Numbers are not joined: 1 2 is not 12."""
    split = one_of(
        word, rng, [(gap.start(), gap.end(), " ") for gap in _BETWEEN_LETTERS.finditer(word)]
    )
    joined = word if word.rstrip()[-1:].isdigit() else word.removesuffix(" ")
    return rng.choice([new for new in (split, joined) if new != word] or [word])


EVERYDAY: dict[str, Change] = {
    "keyboard": keyboard,
    "swap": swapped,
    "drop": dropped,
    "double": doubled,
    "misspelling": misspelt,
    "ocr": misread,
    "case": recased,
    "punctuation": unpunctuated,
    "accents": unaccented,
    "spacing": respaced,
}


def mixed(word: str, rng: Random) -> str:
    """Apply one random kind of noise, among those that can change the word."""
    changed = (change(word, rng) for change in rng.sample([*EVERYDAY.values()], len(EVERYDAY)))
    return next((new for new in changed if new != word), word)
