"""Antonyms and synonyms, from the bundled tables that tools/build_lexicon.py makes."""

from functools import cache

from subvert import store
from subvert.bundled import LEXICON_FOLDER

# The regular English inflections, each with the ending of its base form.
_ENDINGS = (
    *(("s", ""), ("es", ""), ("ies", "y"), ("men", "man")),
    *(("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")),
    *(("er", ""), ("er", "e"), ("est", ""), ("est", "e")),
)


def base_forms(word: str) -> set[str]:
    """The word in lower case, and whatever it could be an inflection of."""
    word = word.lower()
    regular = {
        word.removesuffix(ending) + base
        for ending, base in _ENDINGS
        if word.endswith(ending) and len(word) - len(ending) + len(base) >= 3
    }
    return {word, *regular, *_table("irregular_forms").get(word, ())}


def are_antonyms(first: str, second: str) -> bool:
    """True for `loved` and `hated` as for `love` and `hate`."""
    antonyms, others = _table("antonyms"), base_forms(second)
    return any(not others.isdisjoint(antonyms.get(form, ())) for form in base_forms(first))


def synonyms(lemma: str) -> list[str]:
    return list(_table("synonyms").get(lemma.lower(), ()))


@cache
def _table(name: str) -> dict[str, list[str]]:
    table = store.read_table(LEXICON_FOLDER / f"{name}.parquet", "lexicon")
    return dict(zip(table["word"].to_pylist(), table["related"].to_pylist(), strict=True))
