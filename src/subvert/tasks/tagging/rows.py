"""Rows of tokens and their tags."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import regex

from subvert.data.cells import items_in, label_in, text_in
from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.records import Example, Target, Task
from subvert.tasks.classification import Rows
from subvert.tasks.tagging.head import TagHead
from subvert.tasks.tagging.raw_text import all_spans, entity_targets

ENTITY_COUNTS, LEAK_COUNTS = "entity_counts", "leak_counts"
_SPANS = pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64(), "label": pa.string()}))
_TOKEN = regex.compile(r"\w+(?:['’.-]\w+)*|(?!\s)\X")


class TaggedRows(Rows):
    task, head = Task.TAGGING, TagHead()
    columns, cell_type = {"tokens": "tokens", "tags": "tags"}, pa.list_(pa.string())
    counts, one_target_per_row = (ENTITY_COUNTS,), False
    learns_test_labels = True  # slot-filling test sets hold rare tags that training never shows

    def example(self, row: int, cell: Mapping[str, Any], names: Sequence[str]) -> Example:
        tokens = tuple(map(text_in, items_in(cell["tokens"])))
        if "tags" not in cell:
            if isinstance(cell["tokens"], str) and list(tokens) == cell["tokens"].split():
                tokens = tuple(_TOKEN.findall(cell["tokens"]))  # a plain sentence
            return Example(row, text_in(" ".join(tokens)), tokens=tokens)
        tags = tuple(label_in(tag, names) or "" for tag in items_in(cell["tags"]))
        if len(tokens) != len(tags) or not all(tags):
            raise ValueError(f"has {len(tokens)} tokens and {sum(map(bool, tags))} tags")
        return Example(row, text_in(" ".join(tokens)), tokens=tokens, tags=tags)

    def check(self, examples: Sequence[Example], source: str) -> None:
        if len(examples) > 1 and all(len(e.tags) == 1 for e in examples):
            inside = (regex.match("(?i)[IEL][-_]|I$", e.tags[0]) for e in examples)
            if len(examples) > 10 or any(inside):
                raise InputError(
                    f"{source} has one token in each row. Give a sentence per row, or a CoNLL file."
                )

    def targets(self, corpus: Corpus) -> list[Target]:
        return [target for example in corpus.examples for target in entity_targets(example)]

    def as_table(self, rows: Sequence[Example | None]) -> pa.Table:
        if not any(row and row.is_raw for row in rows):
            return super().as_table(rows)
        texts = pa.array([row and row.text for row in rows], pa.string())
        spans = pa.array([row and [span[:3] for span in all_spans(row)] for row in rows], _SPANS)
        return pa.table({"text": texts, "spans": spans})
