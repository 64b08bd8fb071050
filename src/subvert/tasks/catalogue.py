"""List the tasks, and find the one that some rows or a model belong to."""

from collections.abc import Iterable
from dataclasses import replace

from subvert.data.corpus import Corpus
from subvert.records import Example, Target
from subvert.tasks.classification import Head, Rows
from subvert.tasks.multilabel import LabelSetHead
from subvert.tasks.pairs import PairRows
from subvert.tasks.tagging.raw_text import with_edited_text
from subvert.tasks.tagging.rows import TaggedRows

ROWS: dict[str, Rows] = {rows.task: rows for rows in (TaggedRows(), PairRows(), Rows())}
ONE_LABEL, LABEL_SET, TAGS = Rows.head, LabelSetHead(), TaggedRows.head


def head_named(architectures: Iterable[str]) -> Head | None:
    """Find a network's head from the class names in its config."""
    names = " ".join(architectures)
    return next((head for head in (TAGS, ONE_LABEL) if head.architecture in names), None)


def targets_of(corpus: Corpus, edit_premise: bool = False) -> list[Target]:
    rows = ROWS[corpus.task]
    return rows.premise_targets(corpus) if edit_premise else rows.targets(corpus)


def with_text(example: Example, text: str, edit_premise: bool = False) -> Example:
    """Put an attack's text into a row, and keep the row's label or tags."""
    if edit_premise:
        return replace(example, context=text)
    return with_edited_text(example, text)
