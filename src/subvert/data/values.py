"""What a column's first values look like."""

from collections.abc import Callable, Sequence

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_PROSE = regex.compile(rf"\p{{L}}\W*\s\W*\p{{L}}|{_UNSPACED}{{4}}")
_LONG_UNSPACED = regex.compile(rf"{_UNSPACED}{{6}}")
_NUMBER = regex.compile(r"[-+]?\d+(?:[.,]\d+)?")
_LOOKED_AT = 300  # characters


def is_prose(value: str) -> bool:
    """Tell whether the value has two words or more."""
    return _PROSE.search(value[:_LOOKED_AT]) is not None


def is_sentence(value: str) -> bool:
    """Tell whether the value has three words or more, which few names, dates and labels have."""
    start = value[:_LOOKED_AT]
    words = sum(any(map(str.isalpha, word)) for word in start.split())
    return words > 2 or _LONG_UNSPACED.search(start) is not None


def is_number(value: str) -> bool:
    return _NUMBER.fullmatch(value) is not None


def mostly(test: Callable[[str], object], values: Sequence[str]) -> bool:
    return 2 * sum(bool(test(value)) for value in values) > len(values)


def look_like_labels(values: Sequence[str]) -> bool:
    """Tell whether the values repeat and are not sentences."""
    return 3 * len(set(values)) <= 2 * len(values) > 0 and not mostly(is_sentence, values)
