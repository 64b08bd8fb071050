"""Which typos a reader takes for one slip of the finger, and reads past."""

from functools import lru_cache

import regex
from rapidfuzz.distance import Prefix

from subvert.lexicon.keyboard import neighbouring_keys, slips_between
from subvert.lexicon.language import is_known
from subvert.records import Edit, Span

# Letters only, and no part of an address, a tag or a code
_WORD = regex.compile(r"(?<![\w@#]|\w[./])\p{L}{4,30}(?![\w@]|[./]\w)")
_NUMBERS = regex.compile(
    r"(?i)zero|three|four|five|seven|eight|nine|eleven|twelve|hundred|thousand|[mb]illion"
    r"|(?:twen|thir|for|four|fif|six|seven|eigh|nine)(?:teen|ty)"
)
_SHORTEST_LEFT = 4  # letters


def slips_in(text: str, region: Span, layout: str = "auto") -> list[Edit]:
    """List the believable slips in each word that lies in the region."""
    words = _WORD.finditer(text, max(0, region.start - 1), region.end + 2)
    return [
        Edit(word.start() + start, word.start() + end, new)
        for word in words
        if region.start <= word.start() and word.end() <= region.end
        for start, end, new in _slips_of(word[0], layout)
    ]


def is_one_slip(text: str, edited: str) -> bool:
    at = Prefix.similarity(text, edited)
    near = Span(max(0, at - 31), at + 31)
    return any(
        a <= at + 1 and at <= b + 2 and text[:a] + new + text[b:] == edited
        for a, b, new in slips_in(text, near)
    )


@lru_cache(maxsize=4096)
def _slips_of(word: str, layout: str) -> list[Edit]:
    """List the slips that hit a neighbouring key, or add, drop or swap a letter after the first."""
    if _NUMBERS.fullmatch(word):
        return []
    edits = []
    for at in range(1, len(word) + 1):
        edits += [
            Edit(at, at, key) for key in slips_between(word[at - 1], word[at : at + 1], layout)
        ]
        if at < len(word):
            edits += [Edit(at, at + 1, key) for key in neighbouring_keys(word[at], layout)]
            if len(word) > _SHORTEST_LEFT:
                edits.append(Edit(at, at + 1, ""))
    edits += [Edit(at, at + 2, word[at + 1] + word[at]) for at in range(1, len(word) - 1)]
    spelt = ((edit, word[: edit.start] + edit.replacement + word[edit.end :]) for edit in edits)
    return [
        edit
        for edit, new in spelt
        if new != word
        and new.isalpha()
        and new[1:].islower() == word[1:].islower()
        and not is_known(new)
    ]
