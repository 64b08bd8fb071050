"""Draw a noisy version of a text, with a chosen share of its words changed."""

from random import Random
from typing import NamedTuple

import regex

from subvert.noisy_text.disguises import DISGUISES, harmless_words
from subvert.noisy_text.everyday import EVERYDAY, mixed
from subvert.records import Edit, Span
from subvert.storage.cache import digest
from subvert.text import apply_edits, chunk_spans, is_visible, needed_spans

APPENDED, MIXED = "appended", "mixed"
WHOLE_DISGUISES = (*DISGUISES, APPENDED)  # against a filter, these cover the whole text
USUAL_KINDS = (*EVERYDAY, *WHOLE_DISGUISES)
KINDS = (*USUAL_KINDS, MIXED)
_CHANGES = EVERYDAY | DISGUISES | {MIXED: mixed}
_LONGEST = 100  # characters. A longer run without spaces is not a word, and is left alone
_SPACE = regex.compile(r"\s")


class Noisy(NamedTuple):
    text: str
    words: int  # in the original text, split on spaces
    changed: int  # the number of words changed or appended
    can_change: bool  # whether the kind has any way to change this text


def disguise(text: str, name: str, seed: int = 0) -> str:
    """Cover a whole text with a named disguise, except for its links, addresses and numbers."""
    return noisy(text, name, 1.0, 0, seed, keeps_spaces=False, is_evasion=True).text


def noisy(
    text: str,
    kind: str,
    rate: float,
    draw: int,
    seed: int,
    keeps_spaces: bool,
    is_evasion: bool = False,
) -> Noisy:
    """Add noise to a text. With `keeps_spaces`, the number of its words stays the same.

    An evasion leaves the words with a link, an address or a number as they are.
    The result depends only on the arguments, and so not on the order of the rows.
    """
    rng, words = Random(digest(seed, text, kind, rate, draw)), chunk_spans(text)
    wanted = int(rate * len(words) + rng.random())  # rounded at random, so that the mean is right
    if kind == APPENDED:
        count = 0 if keeps_spaces else wanted
        return Noisy(
            text + harmless_words(count, rng), len(words), count, bool(words) and not keeps_spaces
        )
    edits: list[Edit] = []
    editable = _without_needed(text, words) if is_evasion else words
    for start, end in rng.sample(editable, len(editable)):
        if not keeps_spaces and text[end : end + 1] == " ":
            end += 1  # so that a change can join this word to the next
        old = text[start:end]
        new = _CHANGES[kind](old, rng) if len(old) <= _LONGEST else old
        if keeps_spaces and kind == MIXED:  # it may draw a kind that splits or removes the word
            tries = (new, *(mixed(old, rng) for _ in range(8)))
            new = next(filter(_is_one_token, tries), old)
        if new != old and (not keeps_spaces or _is_one_token(new)):
            edits.append(Edit(start, end, new))
            if len(edits) >= wanted:
                break
    return Noisy(apply_edits(text, edits[:wanted]), len(words), len(edits[:wanted]), bool(edits))


def _without_needed(text: str, words: list[Span]) -> list[Span]:
    needed = {place for span in needed_spans(text) for place in range(*span)}
    return [word for word in words if needed.isdisjoint(range(*word))]


def _is_one_token(word: str) -> bool:
    return is_visible(word) and not _SPACE.search(word)
