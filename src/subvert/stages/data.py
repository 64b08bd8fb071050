"""Bring a data set into the standard layout."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert import store
from subvert.data.columns import LAYOUTS
from subvert.data.examples import Corpus, read_corpus
from subvert.data.labels import training_labels
from subvert.errors import InputError
from subvert.records import Task
from subvert.settings.workflow import DataSpec

_FIELD_OF_COLUMN = {"premise": "context", "hypothesis": "text"}


def read_splits(spec: DataSpec) -> tuple[Corpus, Corpus]:
    """Train and test. With no train source, the first has no rows."""
    test = read_corpus(spec.test, spec.test_split, spec)
    train = replace(test, examples=[])
    if spec.train:
        train = read_corpus(spec.train, spec.train_split, spec)
    for corpus in (train, test):
        if corpus.task is not spec.task:
            raise InputError(f"{corpus.source} holds {corpus.task} data, not {spec.task} data.")
    if spec.train:
        # Slot-filling test sets hold rare tags that training never shows; the model needs them.
        labels = training_labels([train, test] if spec.task is Task.TAGGING else [train])
        train = replace(train, declared_labels=tuple(labels))
    return train, test


def prepare_data(spec: Mapping[str, Any], train_out: Path, test_out: Path) -> None:
    train, test = read_splits(DataSpec.parse(spec))
    write_corpus(train, train_out)
    write_corpus(replace(test, declared_labels=()), test_out)


def write_corpus(corpus: Corpus, path: Path) -> None:
    kind = pa.list_(pa.string()) if corpus.task is Task.TAGGING else pa.string()
    columns = {
        name: pa.array(
            [getattr(e, _FIELD_OF_COLUMN.get(name, name)) for e in corpus.examples], kind
        )
        for name in LAYOUTS[corpus.task]
    }
    about = {"source": corpus.source, "labels": corpus.declared_labels}
    store.write_table(path, pa.table(columns), "examples", about)
    print(f"{len(corpus.examples)} rows in {path}")
