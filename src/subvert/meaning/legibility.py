"""What a reader sees through without effort, and when there is too much to see through."""

import unicodedata
from functools import cache
from typing import NamedTuple

from subvert.lexicon.lookalikes import ascii_lookalikes
from subvert.text import apply_edits, edits_between, single_character_edits

_MAX_BREAKS, _MAX_SHARE, _DISGUISES_PER_BREAK = 6, 0.03, 4


class Tidied(NamedTuple):
    text: str  # with look-alikes and the spaces round punctuation as in the original
    disguised: int  # words that had a look-alike
    breaks: int  # spaces that were put into a word

    @property
    def is_legible(self) -> bool:
        damage = self.breaks + self.disguised / _DISGUISES_PER_BREAK
        return damage < max(_MAX_BREAKS, _MAX_SHARE * len(self.text.split()))


def tidied(original: str, text: str) -> Tidied:
    strange = {ord(c): _plain_twin(c) for c in set(text) - set(original) if not c.isascii()}
    folded = text.translate(strange)
    breaks, kept = 0, []
    for edit in single_character_edits(edits_between(original, folded)):
        old, new = original[edit.start : edit.end], edit.replacement
        left = original[max(0, edit.start - 1) : edit.start]
        right = original[edit.end : edit.end + 1]
        if old + new == " " and (_is_mark(left) or _is_mark(right)):
            continue
        breaks += not old and new == " " and left.isalnum() and right.isalnum()
        kept.append(edit)
    words = [word for word in text.split() if not strange.keys().isdisjoint(map(ord, word))]
    return Tidied(apply_edits(original, kept), len(words), breaks)


def _is_mark(character: str) -> bool:
    return bool(character) and unicodedata.category(character)[0] in "PS"


@cache
def _plain_twin(character: str) -> str:
    """Find the ASCII letter or digit that the character prints as, or else return it unchanged."""
    plain = unicodedata.normalize("NFKC", character)
    fitting = (
        c
        for c in (plain, *ascii_lookalikes(character))
        if len(c) == 1 and c.isascii() and c.isalnum()
    )
    return next(fitting, character)
