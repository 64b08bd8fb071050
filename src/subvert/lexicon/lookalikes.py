"""Characters that print like ASCII ones."""

from functools import cache

# For each Latin letter, the Cyrillic one that most fonts draw in just the same way.
_CYRILLIC = dict(zip("aceijopsxyABCEHIJKMOPSTX", "асеіјорѕхуАВСЕНІЈКМОРЅТХ", strict=True))
# More small letters, Cyrillic and Greek, that a reader takes for Latin ones.
_NEARLY_LATIN = dict(zip("һԁԛԝӏοινρυ", "hdqwloivpu", strict=True))

TO_CYRILLIC = str.maketrans(_CYRILLIC)
SMALL_LETTERS_TO_LATIN = str.maketrans(
    {twin: latin for latin, twin in _CYRILLIC.items() if latin.islower()} | _NEARLY_LATIN
)


@cache
def ascii_lookalikes(character: str) -> tuple[str, ...]:
    """List the ASCII strings that Unicode's table of confusables gives for the character."""
    from confusable_homoglyphs.confusables import confusables_data

    lookalikes = (entry["c"] for entry in confusables_data.get(character, ()))
    return tuple(filter(str.isascii, lookalikes))
