"""Digests of a split's rows, by which the same rows are found in another copy of the data set."""

import hashlib
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import regex

from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.records import Example
from subvert.storage import store

_KIND = "row digests"
# Copies differ in case, spacing, punctuation, accents, and how they write brackets and line breaks.
_IGNORED = regex.compile(r"-[lr]rb-|<br ?/>|\\n|[^\p{L}\p{N}]")
# Copies that split words differently also cut a long text at different places.
_CHARACTERS = 150


def row_digest(example: Example) -> int:
    texts = (
        unicodedata.normalize("NFKD", t).casefold() for t in (example.context or "", example.text)
    )
    key = " ".join(_IGNORED.sub("", text)[:_CHARACTERS] for text in texts)
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:8])


def write_digests(corpus: Corpus, path: Path) -> None:
    digests = pa.array(map(row_digest, corpus.examples), pa.uint64())
    table = pa.table({"row": [example.row for example in corpus.examples], "digest": digests})
    store.write_table(path, table, _KIND)


def pick_rows(corpus: Corpus, path: Path) -> Corpus:
    """Keep the rows whose digests the file lists, in its order and under its numbers.

    Another row takes the place of each that is missing, because a seeded sample of fewer rows
    would be another sample altogether.
    """
    wanted = store.read_table(path, _KIND).to_pydict()
    known, spare = set(wanted["digest"]), list[Example]()
    copies: dict[int, list[Example]] = defaultdict(list)
    for example in reversed(corpus.examples):
        (copies[key] if (key := row_digest(example)) in known else spare).append(example)
    found = sum(key in copies for key in wanted["digest"])
    missing = len(wanted["row"]) - found
    told = f"{corpus.source} has {found:,} of the {found + missing:,} rows that {path} lists."
    if not found or missing > len(spare):
        raise InputError(f"{told} Check its split and columns, or remove `digests`.")
    others = iter(replace(corpus, examples=spare).sample(missing, seed=0).examples)
    picked = {}
    for row, key in zip(wanted["row"], wanted["digest"], strict=True):
        alike = copies.get(key) or [next(others)]
        picked[row] = alike.pop() if len(alike) > 1 else alike[0]
    if missing:
        told += " Other rows take the places of the rest."
    return replace(
        corpus,
        examples=[replace(example, row=row) for row, example in picked.items()],
        minus_ones=frozenset(row for row, e in picked.items() if e.row in corpus.minus_ones),
        caveats=(*corpus.caveats, told),
    )
