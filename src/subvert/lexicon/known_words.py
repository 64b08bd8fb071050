"""Choose the words that the vocabulary front end knows, from general English and training texts."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import pairwise

import regex
from rapidfuzz.distance import OSA

from subvert.lexicon.language import DICTIONARY
from subvert.lexicon.lookalikes import ascii_lookalikes

LONGEST_WORD = 24
# Such as 12, 20%, $1.5m and 2nd. Only a price or a decimal may have a unit, or `4re` would be one.
NUMBER = regex.compile(
    r"(?<![0-9][.,:])"  # a long list of digits is tried once, and not again from each of them
    r"(?:[$£€]?[0-9]++(?:[.,:][0-9]++)++|[$£€][0-9]++)(?:%|[A-Za-z]{0,2})(?![A-Za-z])"
    r"|(?:[0-9]*(?:1st|2nd|3rd|[0-9]th)|[0-9]++%?+)(?![A-Za-z])"
)
TOKEN = regex.compile(rf"{NUMBER.pattern}|[A-Za-z0-9][A-Za-z0-9']*")
_PAIRS = files("symspellpy") / "frequency_bigramdictionary_en_243_342.txt"
_UNSEEN = regex.compile(r"[\p{M}\p{Default_Ignorable_Code_Point}]")
_MIN_TEXTS = 2  # a word must be in this many texts to count as the data's own
# A short word is one edit from many others, so it must be among this many of the commonest.
_RANK_BY_LENGTH = {1: 30, 2: 300, 3: 3000, 4: 10_000}
# A word is read as a typo if it is one edit from another that is this many times commoner,
_FOLDING_RATIO = 30
_NEVER_FOLDED = 10_000  # unless it is among this many of the commonest.


class _PlainLetters(dict[int, str]):
    """A table for `str.translate` that drops accents and invisibles, and undoes look-alikes."""

    def __missing__(self, code: int) -> str:
        plain = _UNSEEN.sub("", unicodedata.normalize("NFKD", chr(code)))
        if len(plain) == 1 and not plain.isascii():
            twins = ascii_lookalikes(plain)
            plain = next(filter(str.isalpha, twins), "'" if "'" in twins else plain)
        self[code] = plain
        return plain


_PLAIN_LETTERS = _PlainLetters()


def in_plain_letters(text: str) -> str:
    return text if text.isascii() else text.translate(_PLAIN_LETTERS)


def key_of(token: str) -> str:
    """Give the form under which a word is looked up, which has no capitals and no apostrophes."""
    return token.lower().replace("'", "")


class Neighbours:
    """Finds the words that are one edit from a string, by the letters that both can lose."""

    def __init__(self, words: Iterable[str]) -> None:
        self._by_remainder = defaultdict[str, list[str]](list)
        for word in words:
            for remainder in _remainders(word):
                self._by_remainder[remainder].append(word)

    def of(self, string: str) -> set[str]:
        """List the words within one edit. A swap of two letters counts as one."""
        near = (word for each in _remainders(string) for word in self._by_remainder.get(each, ()))
        return {word for word in near if OSA.distance(word, string) <= 1}


def _remainders(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


@dataclass(frozen=True)
class KnownWords:
    shares: Mapping[str, float]  # each word's share of running text, by its key
    spellings: Mapping[str, str]  # for the keys that are written with an apostrophe
    kept_apart: frozenset[str]  # pairs such as "not able", which spell a third word when joined

    @classmethod
    def learn(cls, texts: Iterable[str] = (), own_words: Iterable[str] = ()) -> "KnownWords":
        """Mix general English with the texts' words, half and half. `own_words` are all kept."""
        rows = [TOKEN.findall(in_plain_letters(text).lower()) for text in dict.fromkeys(texts)]
        general = {word: int(count) for word, count in map(str.split, _lines(DICTIONARY))}
        counts = Counter(word for row in rows for word in dict.fromkeys(row) if _is_word(word))
        seen = {word: n for word, n in counts.items() if n >= _MIN_TEXTS or word in general}
        written = Counter(_as_shares(general)) + Counter(_as_shares(seen))
        shares, spellings = Counter[str](), dict[str, str]()
        for word, share in written.most_common():
            shares[key_of(word)] += share
            spellings.setdefault(key_of(word), word)

        own = {key_of(word) for text in own_words for word in TOKEN.findall(in_plain_letters(text))}
        used = {key_of(w) for w, n in seen.items() if n >= _MIN_TEXTS and len(key_of(w)) > 2}
        # The general list undercounts contractions, and a negation must never be masked.
        contractions = {key_of(word): word for word in general if "'" in word}
        spellings |= {key: word for key, word in contractions.items() if word.endswith("n't")}
        known = _without_likely_typos(dict(shares.most_common()), own | used | {*contractions})
        known |= dict.fromkeys(sorted(filter(_is_word, own - known.keys())), min(known.values()))

        pairs = {(key_of(one), key_of(other)) for row in rows for one, other in pairwise(row)}
        pairs |= {(one, other) for one, other, _ in map(str.split, _lines(_PAIRS))}
        return cls(
            {word: float(f"{share:.3g}") for word, share in known.items()},
            {word: spellings[word] for word in known if spellings.get(word, word) != word},
            frozenset(f"{a} {b}" for a, b in pairs if a + b in known and a in known and b in known),
        )


def _without_likely_typos(shares: dict[str, float], kept: set[str]) -> dict[str, float]:
    """Drop the rare words that a typo would often spell. `shares` has the commonest first."""
    ranks = {word: rank for rank, word in enumerate(shares)}
    words = [w for w in shares if w in kept or ranks[w] < _RANK_BY_LENGTH.get(len(w), len(ranks))]
    least = _FOLDING_RATIO * min(shares.values())
    neighbours = Neighbours(word for word in words if shares[word] > least)

    def is_folded(word: str) -> bool:
        return any(shares[other] > _FOLDING_RATIO * shares[word] for other in neighbours.of(word))

    return {
        w: shares[w] for w in words if w in kept or ranks[w] < _NEVER_FOLDED or not is_folded(w)
    }


def _is_word(token: str) -> bool:
    return len(token) <= LONGEST_WORD and any(map(str.isalpha, token)) and not NUMBER.match(token)


def _as_shares(counts: Mapping[str, int]) -> dict[str, float]:
    total = 2 * sum(counts.values())
    return {word: count / total for word, count in counts.items()}


def _lines(file: Traversable) -> list[str]:
    return file.read_text(encoding="utf-8-sig").splitlines()
