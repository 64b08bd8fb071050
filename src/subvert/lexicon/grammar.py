"""Parts of speech and inflections of English words."""

from collections.abc import Sequence

import lemminflect
from textblob.en import parser

# The Penn Treebank's tags by their first two letters, as Universal Dependencies names them.
_CLASSES = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}
_PLAIN_TAGS = ("NN", "NNP", "VB", "VBP", "JJ", "RB")


def penn_tags(words: Sequence[str]) -> list[str]:
    """Tag the words with TextBlob's pattern tagger, which needs no download."""
    return [tag for _, tag in parser.find_tags(list(words))]


def word_class(tag: str) -> str:
    return _CLASSES.get(tag[:2], tag)


def is_content(tag: str) -> bool:
    return tag[:2] in _CLASSES


def lemmas(word: str, tag: str) -> tuple[str, ...]:
    by_class = lemminflect.getAllLemmas(word.lower(), word_class(tag))
    return by_class.get(word_class(tag), (word.lower(),))


def inflected(lemma: str, tag: str) -> str | None:
    """Inflect the lemma for a Penn tag. Returns None if the dictionary has no such form."""
    if tag in _PLAIN_TAGS:
        return lemma
    return next(iter(lemminflect.getInflection(lemma, tag, inflect_oov=False)), None)
