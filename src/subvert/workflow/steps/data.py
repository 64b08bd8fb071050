"""Bring a data set into the standard layout."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import regex

from subvert.data.corpus import Corpus
from subvert.data.formats.arrow import PREPARED
from subvert.errors import InputError
from subvert.records import Example
from subvert.storage import store
from subvert.tasks.catalogue import ROWS
from subvert.tasks.labels import training_labels
from subvert.tasks.reading import read_corpus
from subvert.workflow.config.experiment import DataSpec
from subvert.workflow.jobs import DataJob
from subvert.workflow.row_digests import pick_rows
from subvert.workflow.running import JobContext


def read_test(spec: DataSpec) -> Corpus:
    return _picked(_read(spec, spec.test, spec.test_split), spec, "test")


def read_train(spec: DataSpec) -> Corpus:
    """Read the training rows. With no train source, there are none."""
    if not spec.train:
        return Corpus(spec.test, spec.task, [])
    train = _picked(_read(spec, spec.train, spec.train_split), spec, "train")
    others = [read_test(spec)] if ROWS[spec.task].learns_test_labels else []
    return replace(train, declared_labels=tuple(training_labels([train, *others])))


def prepare_data(context: JobContext) -> None:
    job, out = context.job(DataJob), context.output
    corpus = read_test(job.spec) if job.split == "test" else read_train(job.spec)
    print(*corpus.reading(), sep="\n")
    # A row with no text stays as a gap, so that the others keep their positions in the source.
    by_row = {example.row: example for example in corpus.examples}
    write_rows(corpus, [by_row.get(row) for row in range(max(by_row, default=-1) + 1)], out)


def _read(spec: DataSpec, source: str, split: str) -> Corpus:
    corpus = read_corpus(source, split, spec)
    if corpus.task is not spec.task:
        raise InputError(f"{corpus.source} holds {corpus.task} data, not {spec.task} data.")
    if spec.max_words is None:
        return corpus
    if ROWS[corpus.task].head.per_token:
        raise InputError("max_words would cut through entities. Drop it for tagged rows.")
    return replace(corpus, examples=[_cut(e, spec.max_words) for e in corpus.examples])


def _picked(corpus: Corpus, spec: DataSpec, split: str) -> Corpus:
    return pick_rows(corpus, Path(spec.digests, f"{split}.parquet")) if spec.digests else corpus


def _cut(example: Example, most: int) -> Example:
    words = list(islice(regex.finditer(r"\S+", example.text), most + 1))
    return replace(example, text=example.text[: words[-2].end()]) if len(words) > most else example


def write_rows(corpus: Corpus, rows: Sequence[Example | None], path: Path) -> None:
    about = {"source": corpus.source, "labels": corpus.declared_labels, "caveats": corpus.caveats}
    store.write_table(path, ROWS[corpus.task].as_table(rows), PREPARED, about)
    print(f"{len(corpus.examples)} rows in {path}")
