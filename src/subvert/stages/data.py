"""Bring a data set into the standard layout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert import store
from subvert.data.arrow import PREPARED
from subvert.data.columns import LAYOUTS
from subvert.data.examples import Corpus, read_corpus
from subvert.data.labels import training_labels
from subvert.errors import InputError
from subvert.records import Example, Task
from subvert.settings.workflow import DataSpec

_FIELD_OF_COLUMN = {"premise": "context", "hypothesis": "text"}


def read_test(spec: DataSpec) -> Corpus:
    return _read(spec, spec.test, spec.test_split)


def read_train(spec: DataSpec) -> Corpus:
    """With no train source, it has no rows."""
    if not spec.train:
        return Corpus(spec.test, spec.task, [])
    train = _read(spec, spec.train, spec.train_split)
    # Slot-filling test sets hold rare tags that training never shows; the model needs them.
    others = [read_test(spec)] if spec.task is Task.TAGGING else []
    return replace(train, declared_labels=tuple(training_labels([train, *others])))


def prepare_data(values: Mapping[str, Any], split: str, out: Path) -> None:
    spec = DataSpec.parse(values)
    corpus = read_test(spec) if split == "test" else read_train(spec)
    print(*corpus.reading(), sep="\n")
    # A row with no text stays as a gap, so that the others keep their positions in the source.
    by_row = {example.row: example for example in corpus.examples}
    _write(corpus, [by_row.get(row) for row in range(max(by_row, default=-1) + 1)], out)


def _read(spec: DataSpec, source: str, split: str) -> Corpus:
    corpus = read_corpus(source, split, spec)
    if corpus.task is not spec.task:
        raise InputError(f"{corpus.source} holds {corpus.task} data, not {spec.task} data.")
    return corpus


def write_corpus(corpus: Corpus, path: Path) -> None:
    _write(corpus, corpus.examples, path)


def _write(corpus: Corpus, rows: Sequence[Example | None], path: Path) -> None:
    kind = pa.list_(pa.string()) if corpus.task is Task.TAGGING else pa.string()
    columns = {
        name: pa.array([e and getattr(e, _FIELD_OF_COLUMN.get(name, name)) for e in rows], kind)
        for name in LAYOUTS[corpus.task]
    }
    about = {"source": corpus.source, "labels": corpus.declared_labels, "caveats": corpus.caveats}
    store.write_table(path, pa.table(columns), PREPARED, about)
    print(f"{len(corpus.examples)} rows in {path}")
