"""Changes that someone makes to get a word past a filter. They are called as in `everyday.py`."""

from random import Random

import regex

from subvert.lexicon.lookalikes import TO_CYRILLIC
from subvert.noisy_text.everyday import Change, one_of

_LEET = str.maketrans("aeiostAEIOST", "431057431057")
_INVISIBLE = "\u200b\u200c\u200d\u2060\u00ad"
_INSIDE = regex.compile(r"(?<=[\p{L}\p{N}])(?=[\p{L}\p{N}])")
_HARMLESS = "table window street paper today water morning chair river number page garden door"


def invisible(word: str, rng: Random) -> str:
    return one_of(
        word,
        rng,
        [(gap.start(), gap.end(), rng.choice(_INVISIBLE)) for gap in _INSIDE.finditer(word)],
    )


def harmless_words(count: int, rng: Random) -> str:
    return "".join(f" {word}" for word in rng.choices(_HARMLESS.split(), k=count))


DISGUISES: dict[str, Change] = {
    "lookalike": lambda word, rng: word.translate(TO_CYRILLIC),
    "invisible": invisible,
    "leetspeak": lambda word, rng: word.translate(_LEET),
    "spaced": lambda word, rng: _INSIDE.sub(" ", word),
}
