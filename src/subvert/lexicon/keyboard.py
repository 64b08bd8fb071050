"""Which keys touch, on four layouts."""

from functools import cache
from typing import Literal

KeyboardLayout = Literal["auto", "qwerty", "qwertz", "azerty", "jcuken"]
_SHIFTS = (0.0, 0.5, 0.75, 1.25)  # of each row, in keys
_ROWS = {
    "qwerty": ("1234567890-", "qwertyuiop", "asdfghjkl;'", "zxcvbnm,./"),
    "qwertz": ("1234567890ß", "qwertzuiopü", "asdfghjklöä", "yxcvbnm,.-"),
    "azerty": ("&é\"'(-è_çà)", "azertyuiop", "qsdfghjklmù", "wxcvbn,;:!"),
    "jcuken": ("1234567890-", "йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю."),
}
_PLACES = {
    layout: {
        key: (row, shift + column)
        for row, (keys, shift) in enumerate(zip(rows, _SHIFTS, strict=True))
        for column, key in enumerate(keys)
    }
    for layout, rows in _ROWS.items()
}


@cache
def neighbouring_keys(character: str, layout: str = "auto") -> str:
    """List the keys that touch this one, in its own case. Empty if it is not on the keyboard.

    `auto` is QWERTY, and ЙЦУКЕН for Cyrillic letters.
    """
    lower = character.lower()
    if layout == "auto":
        layout = "qwerty" if lower in _PLACES["qwerty"] else "jcuken"
    if lower not in (places := _PLACES[layout]):
        return ""
    row, across = places[lower]
    keys = [
        key
        for key, (other_row, other_across) in places.items()
        if key != lower and abs(other_row - row) <= 1 >= abs(other_across - across)
    ]
    capitals = (key.upper() if len(key.upper()) == 1 else key for key in keys)  # not for ß
    return "".join(capitals if character.isupper() else keys)


def slips_between(left: str, right: str, layout: str = "auto") -> str:
    """List what a finger may add between two keys: either of them again, or a neighbour."""
    keys = "".join(key + near for key in (left, right) if (near := neighbouring_keys(key, layout)))
    return "".join(dict.fromkeys(keys))
