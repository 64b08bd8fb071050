"""Charmer's settings. docs/attacks.md lists the departures from its paper."""

import string
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from subvert.settings.attacks import AttackSettings

LOWER_CASE_ALPHABET = string.ascii_lowercase + string.digits + " .,'-!?"  # 43 symbols


def _printable_symbols(alphabet: str) -> str:
    if not alphabet.isprintable():
        raise ValueError("every symbol must be printable")
    return "".join(dict.fromkeys(alphabet))


Alphabet = Annotated[
    str,
    Field(min_length=1, max_length=1000, coerce_numbers_to_str=True),
    AfterValidator(_printable_symbols),
]


class CharmerSettings(AttackSettings):
    alphabet: Alphabet = LOWER_CASE_ALPHABET
    positions: PositiveInt = 20  # the paper's n
    rounds: PositiveInt = 10  # the paper's k
    max_characters: PositiveInt = 5000  # edits stay within this many, from the start
