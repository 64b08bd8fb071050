"""Pairs of texts. One is attacked, and the other stays as it is."""

from collections.abc import Mapping, Sequence
from typing import Any

from subvert.data.cells import label_in, text_in
from subvert.data.corpus import Corpus
from subvert.records import Example, Target, Task
from subvert.tasks.classification import Rows


class PairRows(Rows):
    task = Task.PAIR
    columns = {"premise": "context", "hypothesis": "text", "label": "label"}

    def example(self, row: int, cell: Mapping[str, Any], names: Sequence[str]) -> Example:
        label = label_in(cell.get("label"), names)
        return Example(row, text_in(cell["hypothesis"]), label, context=text_in(cell["premise"]))

    def premise_targets(self, corpus: Corpus) -> list[Target]:
        return [
            Target(e.row, e.context or "", e.label, e.text, False, unrated=e.unrated)
            for e in corpus.examples
        ]
