"""Bring a data set into the standard layout."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from subvert import store
from subvert.data.examples import Corpus, read_corpus
from subvert.data.files import LAYOUTS
from subvert.data.labels import training_labels
from subvert.errors import InputError
from subvert.records import Task
from subvert.settings.workflow import DataSpec

_FIELD_OF_COLUMN = {"premise": "context", "hypothesis": "text"}


def read_splits(spec: DataSpec) -> tuple[Corpus, Corpus]:
    """Train and test. With no train source, the first has no rows."""
    test = read_corpus(spec.test, spec.test_split)
    train = read_corpus(spec.train, spec.train_split) if spec.train else replace(test, examples=[])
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
    for corpus, path, labels in ((train, train_out, train.declared_labels), (test, test_out, ())):
        kind = pa.list_(pa.string()) if corpus.task is Task.TAGGING else pa.string()
        columns = {
            name: pa.array(
                [getattr(e, _FIELD_OF_COLUMN.get(name, name)) for e in corpus.examples], kind
            )
            for name in LAYOUTS[corpus.task]
        }
        about = {"source": corpus.source, "labels": labels}
        store.write_table(path, pa.table(columns), "examples", about)
        print(f"{len(corpus.examples)} rows in {path}")
