"""Which keys touch on a US QWERTY keyboard."""

from functools import cache

_ROWS = (("1234567890-", 0.0), ("qwertyuiop", 0.5), ("asdfghjkl;'", 0.75), ("zxcvbnm,./", 1.25))
_PLACES = {
    key: (row, shift + column)
    for row, (keys, shift) in enumerate(_ROWS)
    for column, key in enumerate(keys)
}


@cache
def neighbouring_keys(character: str) -> str:
    """In the character's own case; empty if it is not on the keyboard."""
    if character.lower() not in _PLACES:
        return ""
    row, across = _PLACES[character.lower()]
    keys = "".join(
        key
        for key, (other_row, other_across) in _PLACES.items()
        if key != character.lower() and abs(other_row - row) <= 1 >= abs(other_across - across)
    )
    return keys.upper() if character.isupper() else keys


def slips_between(left: str, right: str) -> str:
    """What a finger may add between two keys: either of them again, or a neighbour."""
    keys = "".join(key + near for key in (left, right) if (near := neighbouring_keys(key)))
    return "".join(dict.fromkeys(keys))
