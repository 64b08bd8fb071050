"""Make the bundled word tables.

    python tools/build_lexicon.py WORDNET_FOLDER WORD_LIST NEIGHBOURS.parquet VULGAR_LIST

The first argument is a folder of WordNet 3.0's database files: Debian's `wordnet-base` with
`wordnet-sense-index`, or nltk's unzipped `wordnet` corpus. The second is a SCOWL word list, here
Debian's `wamerican-small`. The third has the counter-fitted `neighbours` of each `word`;
the fourth has a vulgar word on each line. The bundled NOTICE.md gives their sources.
"""

import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nltk
import pyarrow as pa
import pyarrow.parquet as pq
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from subvert.bundled import LEXICON_FOLDER
from subvert.storage import store

Pairs = Iterator[tuple[str, str]]
CLASSES = {"n": "NOUN", "v": "VERB", "a": "ADJ", "s": "ADJ", "r": "ADV"}
ONE_WORD = re.compile(r"[a-z]+(-[a-z]+)*(/[A-Z]+)?")


class OfflineWordNet(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """Skip the mapping to another WordNet version, which needs a download and is not used."""


def antonym_pairs(wordnet: OfflineWordNet) -> Pairs:
    """Yield direct antonyms, and pair each adjective with the opposite of one that it resembles.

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


def synonym_pairs(wordnet: OfflineWordNet) -> Pairs:
    """Yield (`word/CLASS`, synonym). A word also lists itself, to show that WordNet knows it."""
    for synset in wordnet.all_synsets():
        names, word_class = _names(synset), CLASSES[synset.pos()]
        yield from ((f"{word}/{word_class}", other) for word in names for other in names)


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
        if word != other and ONE_WORD.fullmatch(word) and ONE_WORD.fullmatch(other):
            related[word].add(other)
    words = sorted(related)
    table = pa.table({"word": words, "related": [sorted(related[word]) for word in words]})
    store.write_table(LEXICON_FOLDER / f"{name}.parquet", table, "lexicon")


def write_words(word_list: Path) -> None:
    """Write the table of common words, with no names and no single letters except `a` and `i`."""
    lines = word_list.read_text(encoding="utf-8").split()
    words = {word for word in lines if word.isalpha() and word.islower() and len(word) > 1}
    table = pa.table({"word": sorted(words | {"a", "i"})})
    store.write_table(LEXICON_FOLDER / "words.parquet", table, "lexicon")


def write_vulgar_words(word_list: Path) -> None:
    lines = word_list.read_text(encoding="utf-8").lower().splitlines()
    table = pa.table({"word": sorted(set(filter(str.isalpha, lines)))})
    store.write_table(LEXICON_FOLDER / "vulgar.parquet", table, "lexicon")


def main(source: Path, word_list: Path, neighbours: Path, vulgar_list: Path) -> None:
    write_words(word_list)
    write_vulgar_words(vulgar_list)
    nearest = pq.read_table(neighbours, columns=["word", "neighbours"])
    table = nearest.rename_columns(["word", "related"])
    store.write_table(LEXICON_FOLDER / "counter_fitted.parquet", table, "lexicon")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(source, Path(scratch) / "wordnet"))
        # Debian's copy lacks this list of 45 file names, which the reader wants but we never use.
        (folder / "lexnames").write_text("".join(f"{n:02} file{n} 0\n" for n in range(45)))
        nltk.data.path.append(scratch)
        wordnet = OfflineWordNet(str(folder), None)
        write("antonyms", antonym_pairs(wordnet))
        write("synonyms", synonym_pairs(wordnet))
        write("irregular_forms", irregular_pairs(folder))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
