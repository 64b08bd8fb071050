"""The user's own words, which the spelling defence leaves alone and corrects towards."""

from collections import Counter
from pathlib import Path

from subvert.data.data_file import DataFile
from subvert.errors import InputError
from subvert.lexicon.spelling import unknown_words
from subvert.operations.options import AttackOptions
from subvert.tasks.reading import read_corpus

MAX_WORDS = 200_000
_MIN_ROWS = 2  # A word must occur in two texts, since a typo is seldom made twice.


def own_words(options: AttackOptions) -> list[str]:
    """Collect the user's words that are not in the English dictionary, in lower case."""
    words = {word for text in options.own_word for word in unknown_words(text)}
    for source in options.words_from:
        words |= _listed(source, options) if _is_list(source) else _learned(source, options)
    if len(words) > MAX_WORDS:
        raise InputError(f"There are {len(words):,} own words, and the limit is {MAX_WORDS:,}.")
    return sorted(words)


def _is_list(source: str) -> bool:
    return Path(source).suffix.lower() in (".txt", ".dic")


def _listed(source: str, options: AttackOptions) -> set[str]:
    if not (path := Path(source).expanduser()).is_file():
        raise InputError(f"There is no list of words {source}.")
    (file := DataFile(path, options.encoding)).check_size()
    # A comma or a slash with no space after it would join two words.
    lines = (line.translate(dict.fromkeys(map(ord, ",;/|"), " ")) for line in file.lines())
    return {word for line in lines for word in unknown_words(line)}


def _learned(source: str, options: AttackOptions) -> set[str]:
    rows = read_corpus(source, "train", options.layout, needs_labels=False).examples
    texts = {f"{row.context or ''} {row.text}" for row in rows}
    counts = Counter(word for text in texts for word in set(unknown_words(text)))
    return {word for word, count in counts.items() if count >= _MIN_ROWS}
