"""The symbols that an attack on characters may write."""

import string
from typing import Annotated

from pydantic import AfterValidator, Field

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
