"""The defences, each of which corrects a text before the model reads it."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce

import regex

from subvert.errors import unknown_name
from subvert.lexicon.known_words import KnownWords
from subvert.lexicon.language import in_another_script
from subvert.lexicon.lookalikes import ascii_lookalikes
from subvert.lexicon.spelling import Spelling
from subvert.lexicon.vocabulary import NO_TOKENIZER, Vocabulary, Writing
from subvert.text import GRAPHEME

# A joiner or selector does real work after an emoji, and in scripts such as Persian.
_INVISIBLE = regex.compile(
    r"(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f[\p{L}\p{M}--\p{Latin}\p{Cyrillic}"
    r"\p{Greek}]])[\u200c\u200d\ufe0f]"
    r"|[[\p{Default_Ignorable_Code_Point}\p{Cc}]--[\s\u200c\u200d\ufe0f]]"
    r"|(?<=\p{Latin})\p{Mn}+",
    regex.V1,
)
_UNUSUAL = regex.compile(rf"(?=.?[^\x00-\x7f])(?:{GRAPHEME.pattern})", regex.S)
_LETTERS = regex.compile(r"\p{L}+")
_LATIN = regex.compile(r"\p{Latin}")
DEFENCES = ("unicode", "spelling", "vocabulary")


def clean_unicode(text: str) -> str:
    """Apply NFKC, drop invisible characters and stray marks, and undo look-alikes."""
    text = _INVISIBLE.sub("", _UNUSUAL.sub(lambda match: _plainer(match.group()), text))
    foreign = in_another_script(text)
    return _LETTERS.sub(lambda word: _in_latin(word.group(), foreign), text)


def defence_of(
    names: Sequence[str],
    own_words: Iterable[str] = (),
    front_end: Vocabulary | None = None,
    writing: Writing = NO_TOKENIZER,
) -> Callable[[str], str] | None:
    """Chain the named defences, and then a model's own `front_end`.

    Unicode comes first, so that spelling sees plain letters.
    """
    for name in names:
        if name not in DEFENCES:
            raise unknown_name("defence", name, DEFENCES)
    steps: list[Callable[[str], str]] = [clean_unicode] if "unicode" in names else []
    if "spelling" in names:
        steps.append(_spelling(tuple(own_words)))
    if front_end or "vocabulary" in names:
        steps.append(front_end or _vocabulary(tuple(own_words), writing))
    return (lambda text: reduce(lambda so_far, step: step(so_far), steps, text)) if steps else None


@lru_cache(maxsize=4)
def _spelling(own_words: tuple[str, ...]) -> Spelling:
    return Spelling(own_words)


@lru_cache(maxsize=4)
def _vocabulary(own_words: tuple[str, ...], writing: Writing) -> Vocabulary:
    return Vocabulary(KnownWords.learn(own_words=own_words), writing)


def _plainer(grapheme: str) -> str:
    """Apply NFKC, unless it would write a lone accent, as in `don´t`, as a space and a mark."""
    plain = unicodedata.normalize("NFKC", grapheme)
    return grapheme if " " in plain and not grapheme[0].isspace() else plain


def _in_latin(word: str, text_is_foreign: bool) -> str:
    """Replace look-alikes in a Latin word. A Russian word with one Latin letter stays Russian."""
    if word.isascii() or not _LATIN.search(word):
        return word
    folded = "".join(letter if _LATIN.match(letter) else _latin_twin(letter) for letter in word)
    mostly_latin = 2 * len(_LATIN.findall(word)) > len(word)
    is_whole = len(_LATIN.findall(folded)) == len(folded)
    return folded if mostly_latin or (is_whole and not text_is_foreign) else word


def _latin_twin(letter: str) -> str:
    return next(filter(str.isalpha, ascii_lookalikes(letter)), letter)
