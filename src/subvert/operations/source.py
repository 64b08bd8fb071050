"""The user's rows. They are read before torch loads, so that a bad file is refused at once."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, TypeAlias

from subvert.data.cells import UNLABELLED
from subvert.data.corpus import Corpus
from subvert.data.files import opened
from subvert.data.formats.memory import table_of
from subvert.data.table import Table
from subvert.errors import InputError
from subvert.operations.options import DataOptions
from subvert.tasks.columns import NoColumn, ReadingModel
from subvert.tasks.reading import MayBeSpans, corpus_of, read_corpus

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any]
IN_MEMORY = "the data"  # the name of rows that came from no file


class Source:
    def __init__(
        self, data: Data, settings: DataOptions, usual_split: str = "test", early: bool = True
    ) -> None:
        self._layout, self._split = settings.layout, settings.split or usual_split
        self._settings = settings
        if isinstance(data, str | os.PathLike):
            self.name, self._table = os.fspath(data), None
        elif isinstance(data, Iterable):
            self.name, self._table = IN_MEMORY, table_of(data, self._split)
        else:
            raise InputError(f"The data is a {type(data).__name__}. Give a path, or rows.")
        self.as_named: Corpus | None = None  # set if the columns' names are enough to read the rows
        self.text_with_spans: str | None = None  # set if only a model can tell the task
        try:
            self.as_named = self._read(None) if early else None
        except MayBeSpans as doubt:
            self.text_with_spans = doubt.text
        except NoColumn:
            pass

    def table(self) -> AbstractContextManager[Table]:
        """Open the cells as the source holds them."""
        if self._table is None:
            return opened(self.name, self._split, self._layout)
        return nullcontext(self._table)

    def for_training(self, note: Callable[[str], None]) -> Corpus:
        """Read rows to train on. The columns decide the task, and labels are required."""
        corpus = self._read(None, needs_labels=True)
        for line in corpus.reading():
            note(line)
        if unlabelled := len(corpus.examples) - len(corpus.labelled().examples):
            note(f"Leaving out {unlabelled} rows whose label is empty or -1")
        if corpus.minus_ones and not corpus.declared_labels:
            note("If -1 is a class, give it another name in the data.")
        return corpus

    def for_model(self, model: ReadingModel) -> Corpus:
        """Read the rows for a model, whose task and labels may settle which columns to use."""
        corpus = self.as_named
        if not (corpus and corpus.has_labels and corpus.task in model.head.tasks):
            corpus = self._read(model)
        is_settled = corpus.declared_labels or self._settings.own_predictions
        if (
            not corpus.minus_ones
            or is_settled
            or UNLABELLED in (*model.labels, *self._settings.map_label)
        ):
            return corpus
        caveat = (
            f"Rows of {self.name} whose label -1 was taken to mean that they have none: "
            f"{len(corpus.minus_ones):,}. If it is a class, map every label, as in "
            "--map-label=-1=MODEL_LABEL."
        )
        return replace(corpus, caveats=(*corpus.caveats, caveat))

    def _read(self, model: ReadingModel | None, needs_labels: bool = False) -> Corpus:
        if self._table is None:
            return read_corpus(self.name, self._split, self._layout, model, needs_labels)
        return corpus_of(self._table, self.name, self._layout, model, needs_labels)
