"""Read a file or a data set into checked examples of one task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from subvert.data.cells import flag_in, is_minus_one, is_null, items_in
from subvert.data.corpus import Corpus
from subvert.data.files import opened
from subvert.data.formats.annotation_tools import with_plain_columns
from subvert.data.layout import Layout
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, Table, too_large
from subvert.errors import InputError, listing
from subvert.records import MAX_LABELS, NO_LABEL, Example, join_labels
from subvert.tasks.catalogue import ROWS
from subvert.tasks.column_doubts import doubts_about
from subvert.tasks.columns import ColumnChoice, NoColumn, ReadingModel, choose_columns, no_column
from subvert.tasks.tagging.span_files import first_text, span_columns, span_corpus


class MayBeSpans(NoColumn):
    """The rows cannot be read until the model is known.

    They have a column of spans, which a tagger takes as its labels and a classifier ignores.
    """

    def __init__(self, text: str) -> None:
        super().__init__("Name the column of labels with --label-column or --tags-column.")
        self.text = text


def read_corpus(
    source: str,
    split: str = "test",
    layout: Layout | None = None,
    model: ReadingModel | None = None,
    needs_labels: bool = True,
) -> Corpus:
    """Read a file, a bundled sample (`sample:snips/test`) or one split of a hub data set."""
    layout = layout or Layout()
    with opened(source, split, layout) as table:
        return corpus_of(table, source, layout, model, needs_labels)


def read_training_rows(source: str) -> Corpus:
    return read_corpus(source, "train")


def corpus_of(
    table: Table,
    source: str,
    layout: Layout,
    model: ReadingModel | None = None,
    needs_labels: bool = True,
) -> Corpus:
    """Choose a table's columns, and read its rows as examples."""
    table, chosen = with_plain_columns(table, source, layout.columns)
    if spans := span_columns(table, source, chosen):
        if spans.is_aside and model is None and not needs_labels:
            raise MayBeSpans(first_text(table, spans))
        if not spans.is_aside or (model.head.per_token if model else not spans.has_labels):
            return span_corpus(table, source, spans)
    choice = choose_columns(table, source, chosen, model)
    *roles, answer = ROWS[choice.task].columns
    doubts = doubts_about(choice, table, source, chosen, model)
    if needs_labels and not choice.has_labels:
        raise no_column(answer, source, table)
    names = layout.label_names
    if not names and answer in choice.columns:
        names = tuple(table.label_names(choice.columns[answer]))
    examples, minus_ones, nulls, cut_up = _read_rows(table, source, choice, names, needs_labels)
    read = listing(table.header[index] for index in choice.read[: len(roles)])
    if not examples and table.unconfirmed:
        raise InputError(f"Every row of {source} was skipped, rejected or left unannotated.")
    if not examples:
        condition = f" with a value in {read}" if nulls else ""
        raise InputError(f"{source} has no rows{condition}.")
    ROWS[choice.task].check(examples, source)
    empty = sum(not example.text or example.context == "" for example in examples)
    counted = {
        f"Rows of {source} that are left out, since they have no value in {read}": nulls,
        f"Rows of {source} whose text is empty, and which count all the same": empty,
        f"Rows of {source} that were cut into tokens at punctuation as well as at spaces": cut_up,
    }
    counts = [f"{what}: {count:,}." for what, count in counted.items() if count]
    columns = {role: table.header[index] for role, index in choice.columns.items()}
    if choice.flags:
        columns["label"] = ", ".join(table.header[index] for index in choice.flags.values())
    unread = tuple(name for i, name in enumerate(table.header) if name and i not in choice.read)
    caveats = (*table.caveats, *choice.caveats, *doubts, *counts)
    return Corpus(
        source,
        choice.task,
        examples,
        tuple(choice.flags) or names,
        columns,
        unread,
        choice.has_labels,
        frozenset(minus_ones),
        caveats,
    )


class _RowsRead(NamedTuple):
    examples: list[Example]
    minus_ones: set[int]  # the rows whose label is -1
    nulls: int  # how many rows have no text, and are left out
    cut_up: int  # how many sentences were cut into tokens at punctuation


def _read_rows(
    table: Table, source: str, choice: ColumnChoice, names: Sequence[str], needs_labels: bool
) -> _RowsRead:
    """Make an example of each row, and stop as soon as the rows pass a limit."""
    *roles, answer = ROWS[choice.task].columns
    texts = len(roles)  # each row starts with this many cells of text
    examples: list[Example] = []
    labels: set[str] = set()
    characters, minus_ones, nulls, cut_up = 0, set(), 0, 0
    for row, cells in enumerate(table.rows(choice.read)):
        if table.is_limited and row >= MAX_FILE_ROWS:
            raise too_large(source, f"has more than {MAX_FILE_ROWS:,} rows")
        if row in table.unconfirmed:
            continue
        if any(map(is_null, cells[:texts])):
            nulls += 1
            continue
        try:
            if choice.has_labels and answer == "label" and isinstance(cells[-1], list):
                if needs_labels and len(cells[-1]) > 1:
                    raise ValueError("holds a list of labels, where one should be")
                cells = [*cells[:-1], cells[-1] or None]  # annotation tools write [] for no label
            examples.append(example := _example(row, cells, choice, names))
        except (ValueError, SyntaxError) as error:
            raise InputError(f"{table.row_name(row, source)} {error}.") from None
        if example.label is None and any(map(is_minus_one, cells[texts:])):
            minus_ones.add(row)
        if example.tokens and not choice.has_labels:
            cut_up += len(example.tokens) != len(items_in(cells[0]))
        labels.update(map(str.casefold, example.tags or (example.label or "").split("|")))
        if len(labels) > MAX_LABELS and len(labels - {"", NO_LABEL}) > MAX_LABELS:
            raise InputError(
                f"{source} has more than {MAX_LABELS:,} labels, which is the limit. Is "
                f"{table.header[choice.read[-1]]!r} the right column? "
                f"Choose with --{answer}-column."
            )
        characters += len(example.text) + len(example.context or "")
        if table.is_limited and characters > MAX_FILE_BYTES:
            raise too_large(source, f"has more than {MAX_FILE_BYTES:,} characters of text")
    return _RowsRead(examples, minus_ones, nulls, cut_up)


def _example(row: int, cells: Sequence[Any], choice: ColumnChoice, names: Sequence[str]) -> Example:
    example = ROWS[choice.task].example(row, dict(zip(choice.columns, cells, strict=False)), names)
    flags = cells[len(choice.columns) :]
    if not flags:
        return example
    ratings = dict(zip(choice.flags, map(flag_in, flags), strict=True))
    unrated = tuple(name for name, rating in ratings.items() if rating is None)
    held = [name for name, rating in ratings.items() if rating]
    label = None if len(unrated) == len(ratings) else join_labels(held)
    return replace(example, label=label, unrated=unrated)
