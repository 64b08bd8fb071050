"""The script that a text is written in, and that script's usual letters."""

from collections import Counter
from functools import cache, lru_cache

import regex
from fontTools.unicodedata import script

LATIN = "Latn"
_SYLLABLES = ("Hani", "Hira", "Kana", "Hang")  # one says about as much as three letters
_CHARACTERS_READ, _MAX_FROM_TEXT = 2000, 64  # characters of a text; letters taken from it
_LETTER = regex.compile(r"\p{L}")


def _between(first: str, last: str) -> str:
    return "".join(filter(str.isalpha, map(chr, range(ord(first), ord(last) + 1))))


_LETTERS = {
    "Cyrl": _between("а", "я") + "ё",
    "Grek": _between("α", "ω"),
    "Armn": _between("ա", "ֆ"),
    "Geor": _between("ა", "ჰ"),
    "Hebr": _between("א", "ת"),
    "Arab": _between("ء", "غ") + _between("ف", "ي"),
    "Deva": _between("अ", "ह"),
    "Thai": _between("ก", "ฮ"),
    "Hira": _between("ぁ", "ん"),
    "Kana": _between("ァ", "ン"),
    # These scripts have thousands of characters, so only some of the commonest are listed.
    "Hani": "的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那"
    "得于着下自之年过发后作里用道行所然家种事成方多经么去",
    "Hang": "이다는의에을고하가지로한기서은사도를리자대어시인수아나그일정들해적있보부상구제주으전",
}


def script_of(text: str) -> str | None:
    """Find the ISO 15924 code of the text's main script. Returns None if it has no letter."""
    return next(iter(scripts_in(text)), None)


@lru_cache(maxsize=1024)
def scripts_in(text: str) -> tuple[str, ...]:
    """List the scripts of the text's letters, the commonest first."""
    if text.isascii():
        return (LATIN,) if _LETTER.search(text) else ()
    counts = Counter(map(_script, _LETTER.findall(text[:_CHARACTERS_READ])))
    names = (name for name in counts if name != "Zyyy")  # letters that all scripts share
    return tuple(sorted(names, key=lambda name: -counts[name] * (3 if name in _SYLLABLES else 1)))


@lru_cache(maxsize=1024)
def letters_of(name: str, text: str) -> str:
    """List a script's usual letters, with capitals. An unlisted script gets those in the text."""
    in_text = (c for c in _LETTER.findall(text[:_CHARACTERS_READ].lower()) if _script(c) == name)
    small = _LETTERS.get(name) or "".join(list(dict.fromkeys(in_text))[:_MAX_FROM_TEXT])
    capitals = (c.upper() for c in small if len(c.upper()) == 1 and name != "Geor")
    return "".join(dict.fromkeys([*small, *capitals]))


_script = cache(script)
