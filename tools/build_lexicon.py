"""Make the bundled word list, and the WordNet tables with nltk.

    python tools/build_lexicon.py /usr/share/wordnet /usr/share/dict/american-english-small

The first argument is a folder of WordNet 3.0's database files: Debian's `wordnet-base` with
`wordnet-sense-index`, or nltk's unzipped `wordnet` corpus. The second is a SCOWL word list, here
Debian's `wamerican-small`.
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nltk
import pyarrow as pa
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from subvert import store
from subvert.bundled import LEXICON_FOLDER

Pairs = Iterator[tuple[str, str]]


class Reader(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """Mapping to another version needs a download, and no table here uses it."""


def antonym_pairs(wordnet: Reader) -> Pairs:
    """Direct antonyms, and each adjective against the opposite of the one that it resembles.

    WordNet gives `superb` no antonym of its own: it is similar to `good`, which opposes `bad`.
    """
    for synset in wordnet.all_synsets():
        for lemma in synset.lemmas():
            for antonym in lemma.antonyms():
                similar = synset.similar_tos() if synset.pos() == "a" else []
                for word in _names(synset, *similar):
                    for opposite in _names(antonym.synset()):
                        yield word, opposite
                        yield opposite, word


def synonym_pairs(wordnet: Reader) -> Pairs:
    for synset in wordnet.all_synsets():
        yield from ((word, other) for word in _names(synset) for other in _names(synset))


def irregular_pairs(folder: Path) -> Pairs:
    for path in folder.glob("*.exc"):
        for line in path.read_text(encoding="utf-8").splitlines():
            form, *bases = line.split()
            yield from ((form, base) for base in bases)


def _names(*synsets: Any) -> list[str]:
    return [name.lower() for synset in synsets for name in synset.lemma_names()]


def write(name: str, pairs: Pairs) -> None:
    related = defaultdict(set)
    for word, other in pairs:
        if word != other and word.isalpha() and other.isalpha():
            related[word].add(other)
    words = sorted(related)
    table = pa.table({"word": words, "related": [sorted(related[word]) for word in words]})
    store.write_table(LEXICON_FOLDER / f"{name}.parquet", table, "lexicon")


def write_words(word_list: Path) -> None:
    """Common words only: no names, and no single letters but `a` and `i`."""
    lines = word_list.read_text(encoding="utf-8").split()
    words = {word for word in lines if word.isalpha() and word.islower() and len(word) > 1}
    table = pa.table({"word": sorted(words | {"a", "i"})})
    store.write_table(LEXICON_FOLDER / "words.parquet", table, "lexicon")


def main(source: Path, word_list: Path) -> None:
    write_words(word_list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(source, Path(scratch) / "wordnet"))
        # Debian's copy lacks this list of 45 file names, which the reader wants but we never use.
        (folder / "lexnames").write_text("".join(f"{n:02} file{n} 0\n" for n in range(45)))
        nltk.data.path.append(scratch)
        wordnet = Reader(str(folder), None)
        write("antonyms", antonym_pairs(wordnet))
        write("synonyms", synonym_pairs(wordnet))
        write("irregular_forms", irregular_pairs(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
