"""The vocabulary front end, which reads any text as known words. docs/training.md has its rules.

Each choice rests on a token and its nearest neighbours alone. So one edit changes only a few words
of the reading, and no text can switch the front end off.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from math import inf, log
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, PositiveFloat, ValidationError
from rapidfuzz.distance import Prefix

from subvert.errors import InputError
from subvert.lexicon.known_words import (
    LONGEST_WORD,
    NUMBER,
    TOKEN,
    KnownWords,
    Neighbours,
    in_plain_letters,
    key_of,
)
from subvert.storage import store
from subvert.storage.cache import digest
from subvert.text import copy_case

FILE_NAME = "front_end.json"
_UNCLEAR = "?"  # stands for the mask token; no word has this spelling
_CLEAR_LEAD = 10  # times likelier than its rivals, an explanation of a typo is believed
_SHORTEST_STEM = 4  # letters that two forms of one word share
_MIN_SPACED = 4  # single letters in a row are read as spaced-out words
_SPACED_AT_ONCE = 200  # a longer run is cut, so that an edit cannot change all of it
_STRAY_LETTER = 25.0  # the cost of skipping one, in nats, where a rare word costs about 17
_LEET = str.maketrans("431057", "aeiost")
_CACHED = 100_000


class Join(NamedTuple):
    """The word that two tokens would make. Of two joins that overlap, the stronger is made."""

    strength: float
    word: str


_NO_JOIN = Join(0, "")


class Writing(NamedTuple):
    """How a reading is written for one model."""

    mask: str  # stands where the word is unclear; if this is empty, the word is left out
    keeps_case: bool


NO_TOKENIZER = Writing("", keeps_case=True)


class _Stored(BaseModel):
    mask: str
    keeps_case: bool
    shares: dict[str, PositiveFloat]
    spellings: dict[str, str]
    kept_apart: list[str]


class Vocabulary:
    def __init__(self, words: KnownWords, writing: Writing = NO_TOKENIZER) -> None:
        self.words, self._shares = words, words.shares
        self._mask, self._keeps_case = writing
        self._read = lru_cache(_CACHED)(self._read_token)
        self._join = lru_cache(_CACHED)(self._join_tokens)

    def __call__(self, text: str) -> str:
        plain = in_plain_letters(text)
        words: list[str] = []
        for word in self._words(plain if self._keeps_case else plain.lower()):
            if word and not (word == _UNCLEAR and words[-1:] == [_UNCLEAR]):
                words.append(word)
        if not self._mask:
            # A decoder adds no control tokens, so it could not answer an empty reading.
            return " ".join(word for word in words if word != _UNCLEAR) or (text.strip() and ".")
        return " ".join(words).replace(_UNCLEAR, self._mask)

    def __reduce__(self) -> tuple[type, tuple[KnownWords, Writing]]:
        """Let a server hand it to its worker processes, which build their own caches."""
        return Vocabulary, (self.words, Writing(self._mask, self._keeps_case))

    def __str__(self) -> str:
        return f"reads each text as {len(self._shares):,} known words"

    @cached_property
    def identity(self) -> str:
        return digest(self._stored().model_dump_json())

    def as_json(self) -> str:
        return json.dumps(store.stamp_of("front end", self._stored().model_dump()))

    @classmethod
    def load(cls, file: Path) -> "Vocabulary":
        try:
            values = json.loads(file.read_bytes())
            store.check_version(file, values["format_version"])
            stored = _Stored.model_validate(values)
        except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
            raise InputError(
                f"{file} is damaged, and the model was trained to read texts through it. "
                "Copy it again from the folder that subvert harden wrote."
            ) from None
        words = KnownWords(stored.shares, stored.spellings, frozenset(stored.kept_apart))
        return cls(words, Writing(stored.mask, stored.keeps_case))

    def _stored(self) -> _Stored:
        return _Stored(
            mask=self._mask,
            keeps_case=self._keeps_case,
            shares=dict(self._shares),
            spellings=dict(self.words.spellings),
            kept_apart=sorted(self.words.kept_apart),
        )

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self._shares)

    def _words(self, text: str) -> Iterator[str]:
        """Read each stretch of tokens that lie just one character apart."""
        tokens, end = list[str](), -2
        for match in TOKEN.finditer(text):
            start, new_end = match.span()
            if start > end + 1:
                yield from self._stretch(tokens)
                tokens = []
            tokens.append(match[0])
            end = new_end
        yield from self._stretch(tokens)

    def _stretch(self, tokens: list[str]) -> Iterator[str]:
        waiting: list[str] = []
        for length, same in groupby(tokens, len):
            run = list(same)
            if length > 1 or len(run) < _MIN_SPACED or "".join(run).isdigit():
                waiting += run
                continue
            yield from self._joined(waiting)
            waiting = []
            for start in range(0, len(run), _SPACED_AT_ONCE):
                yield from self._spaced("".join(run[start : start + _SPACED_AT_ONCE]))
        yield from self._joined(waiting)

    def _joined(self, tokens: list[str]) -> Iterator[str]:
        """Read the tokens, and make each join that is stronger than those on both its sides."""
        joins = [_NO_JOIN, *(self._join(*pair) for pair in pairwise(tokens)), _NO_JOIN, _NO_JOIN]
        at = 0
        while at < len(tokens):
            join = joins[at + 1]
            if joins[at].strength < join.strength >= joins[at + 2].strength:
                yield join.word
                at += 2
            else:
                yield self._read(tokens[at])
                at += 1

    def _join_tokens(self, left: str, right: str) -> Join:
        """Undo a separator that was put inside a word, or in the place of one of its letters."""
        one, other, shares = key_of(left), key_of(right), self._shares
        whole, both_known = one + other, one in shares and other in shares
        if whole in shares and f"{one} {other}" not in self.words.kept_apart:
            return Join(1 + shares[whole], self._written(whole, left + right))
        if both_known or not 3 <= len(whole) < LONGEST_WORD or not whole.isalpha():
            return _NO_JOIN
        fitting = {
            word: shares[word]
            for word in self._neighbours.of(f"{one} {other}")
            if len(word) > len(whole)
        }
        if not fitting:
            return _NO_JOIN
        return Join(max(fitting.values()), self._written(_believed(fitting), left + right))

    def _read_token(self, token: str) -> str:
        key = key_of(token)
        if key in self._shares:
            return self._written(key, token)
        if NUMBER.fullmatch(key) or not any(map(str.isalpha, key)):
            return token.replace("'", "")  # a number
        if len(key) == 1:
            return ""
        if len(key) > 2 * LONGEST_WORD:
            return _UNCLEAR
        if key.translate(_LEET) in self._shares and not key[:2].isdigit():
            return self._written(key.translate(_LEET), token)
        if explanations := self._explanations(key):
            return self._written(_believed(explanations), token)
        number = key.rstrip("abcdefghijklmnopqrstuvwxyz")
        return (
            f"{number} {self._read(key[len(number) :])}".strip() if number.isdigit() else _UNCLEAR
        )

    def _explanations(self, key: str) -> dict[str, float]:
        """List the words, and pairs of words, that one edit turns into this unknown token."""
        shares = self._shares
        found = {word: shares[word] for word in self._neighbours.of(key)}
        for at in range(1, len(key)):
            if (left := key[:at]) in shares:
                rights = (right for right in (key[at:], key[at + 1 :]) if right in shares)
                found |= {f"{left} {right}": shares[left] * shares[right] for right in rights}
        return found

    def _spaced(self, letters: str) -> Iterator[str]:
        """Cut a run of letters into its likeliest words and numbers, by the Viterbi algorithm."""
        lower, costs, starts = letters.lower(), [0.0], [0]
        for end in range(1, len(letters) + 1):
            options = range(max(0, end - LONGEST_WORD), end)
            cost, start = min((costs[at] + self._cost(lower[at:end]), at) for at in options)
            costs.append(cost)
            starts.append(start)
        parts, end = [], len(letters)
        while end:
            parts.append(letters[starts[end] : end])
            end = starts[end]
        return map(self._read, reversed(parts))

    def _cost(self, part: str) -> float:
        if part in self._shares:
            return -log(self._shares[part])
        return _STRAY_LETTER if len(part) == 1 or part.isdigit() else inf

    def _written(self, keys: str, token: str) -> str:
        """Spell one or two known words, with the capitals of the token that they stand for."""
        return copy_case(token, " ".join(self.words.spellings.get(k, k) for k in keys.split()))


def _believed(explanations: Mapping[str, float]) -> str:
    """Choose the likeliest explanation, if it is clear. Forms of one word are no rivals."""
    best = max(sorted(explanations), key=explanations.__getitem__)
    stem = max(_SHORTEST_STEM, len(best) - 2)
    rivals = (
        share
        for other, share in explanations.items()
        if other != best and Prefix.similarity(other, best) < stem
    )
    return best if _CLEAR_LEAD * max(rivals, default=0) <= explanations[best] else _UNCLEAR
