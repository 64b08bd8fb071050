"""Antonyms and synonyms from WordNet."""

from subvert.lexicon.tables import related_words

# By word class, the regular English inflections, each with the ending of its base form.
_ENDINGS = {
    "NOUN": (("s", ""), ("es", ""), ("ies", "y"), ("men", "man")),
    "VERB": (
        *(("s", ""), ("es", ""), ("ies", "y")),
        *(("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")),
    ),
    "ADJ": (("er", ""), ("er", "e"), ("est", ""), ("est", "e")),
    "ADV": (),
}


def base_forms(word: str, word_class: str | None = None) -> set[str]:
    """Collect the word in lower case, and whatever it could be an inflection of."""
    word = word.lower()
    regular = {
        word.removesuffix(ending) + base
        for name in _classes(word_class)
        for ending, base in _ENDINGS[name]
        if word.endswith(ending) and len(word) - len(ending) + len(base) >= 3
    }
    return {word, *regular, *related_words("irregular_forms").get(word, ())}


def are_antonyms(first: str, second: str) -> bool:
    """Tell whether the words are opposites in any inflection, as `loved` and `hated` are."""
    antonyms, others = related_words("antonyms"), base_forms(second)
    return any(not others.isdisjoint(antonyms.get(form, ())) for form in base_forms(first))


def synonyms(lemma: str, word_class: str | None = None) -> list[str]:
    """List a lemma's synonyms. `word_class` is NOUN, VERB, ADJ or ADV, or None for any."""
    lemma, table = lemma.lower(), related_words("synonyms")
    words = {word for name in _classes(word_class) for word in table.get(f"{lemma}/{name}", ())}
    return sorted(words - {lemma})


def synset_lemmas(word: str) -> list[str]:
    """List the other one-word lemmas of every synset that the word, in any inflection, is in."""
    table = related_words("synonyms")
    keys = (f"{form}/{name}" for name in _ENDINGS for form in base_forms(word, name))
    return sorted({lemma for key in keys for lemma in table.get(key, ())} - {word.lower()})


def is_lemma(word: str, word_class: str | None = None) -> bool:
    return any(f"{word}/{name}" in related_words("synonyms") for name in _classes(word_class))


def _classes(word_class: str | None) -> list[str]:
    return [word_class] if word_class else list(_ENDINGS)
