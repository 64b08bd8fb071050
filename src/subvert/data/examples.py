"""Checked examples, seeded samples of them, and the targets that they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import regex

from subvert.data.cells import flag_in, is_minus_one, is_null, items_in, label_in, text_in
from subvert.data.columns import LAYOUTS, Choice, Reader, choose_columns, no_column
from subvert.data.doubts import doubts_about
from subvert.data.files import opened
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, Table, too_large
from subvert.errors import InputError, listing
from subvert.records import MAX_LABELS, NO_LABEL, Example, Target, Task, join_labels
from subvert.settings.experiment import Layout
from subvert.tags import entities
from subvert.text import token_spans

_TOKEN = regex.compile(r"\w+(?:['’.-]\w+)*|(?!\s)\X")


@dataclass(frozen=True)
class Corpus:
    source: str
    task: Task
    examples: Sequence[Example]
    declared_labels: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # the source's name for each one read
    unread_columns: tuple[str, ...] = ()
    has_labels: bool = True  # whether the source has a column for them
    minus_ones: frozenset[int] = frozenset()  # rows that are unlabelled by -1, not by a gap
    caveats: tuple[str, ...] = ()  # what was guessed in reading it

    def sample(self, limit: int | None, seed: int) -> "Corpus":
        """Rows in a seeded random order. A larger sample starts with any smaller one."""
        order = np.random.default_rng(seed).permutation(len(self.examples))[:limit]
        return replace(self, examples=[self.examples[index] for index in order])

    def labelled(self) -> "Corpus":
        return replace(self, examples=[e for e in self.examples if e.label or e.tags])

    def without(self, other: "Corpus") -> "Corpus":
        """Less the rows whose wording the other has too. Public splits overlap."""
        taken = set(map(_wording, other.examples))
        return replace(self, examples=[e for e in self.examples if _wording(e) not in taken])

    def reading(self) -> list[str]:
        """What was read and what was guessed, for a command to print."""
        columns = ", ".join(f"{role} = {name}" for role, name in self.columns.items())
        return [
            f"Data: {self.source} ({len(self.examples)} rows)",
            f"Columns: {columns}",
            *self.caveats,
        ]

    def used_labels(self) -> set[str]:
        """The labels or, in tagging, the tags that occur."""
        labels = {example.label for example in self.examples if example.label is not None}
        return labels.union(*(example.tags for example in self.examples))


def read_corpus(
    source: str,
    split: str = "test",
    layout: Layout | None = None,
    model: Reader | None = None,
    needs_labels: bool = True,
) -> Corpus:
    """Read a file, a bundled sample (`sample:snips/test`) or one split of a hub data set."""
    layout = layout or Layout()
    with opened(source, split, layout) as table:
        return corpus_of(table, source, layout, model, needs_labels)


def corpus_of(
    table: Table,
    source: str,
    layout: Layout,
    model: Reader | None = None,
    needs_labels: bool = True,
) -> Corpus:
    choice = choose_columns(table, source, layout.columns, model)
    answer = LAYOUTS[choice.task][-1]
    has_labels = answer in choice.columns or bool(choice.flags)
    doubts = doubts_about(choice, table, source, layout.columns, model)
    if needs_labels and not has_labels:
        raise no_column(answer, source, table)
    names = layout.label_names
    if not names and answer in choice.columns:
        names = tuple(table.label_names(choice.columns[answer]))
    examples: list[Example] = []
    labels: set[str] = set()
    texts = len(LAYOUTS[choice.task]) - 1  # the first cells of each row
    characters, minus_ones, nulls, cut_up = 0, set(), 0, 0
    for row, cells in enumerate(table.rows(choice.read)):
        if table.is_limited and row >= MAX_FILE_ROWS:
            raise too_large(source, f"has more than {MAX_FILE_ROWS:,} rows")
        if any(map(is_null, cells[:texts])):
            nulls += 1
            continue
        try:
            if needs_labels and answer == "label" and isinstance(cells[-1], list):
                raise ValueError("holds a list of labels, where one should be")
            examples.append(example := _example(row, cells, choice, names))
        except (ValueError, SyntaxError) as error:
            raise InputError(f"Row {row} of {source} (counted from 0) {error}.") from None
        if example.label is None and any(map(is_minus_one, cells[texts:])):
            minus_ones.add(row)
        if example.tokens and not has_labels:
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
    read = listing(table.header[index] for index in choice.read[:texts])
    if not examples:
        raise InputError(f"{source} has no rows{f' with a value in {read}' * bool(nulls)}.")
    if len(examples) > 1 and all(len(e.tags) == 1 for e in examples) and _continues(examples):
        raise InputError(
            f"{source} has one token in each row. Give a sentence a row, or use a CoNLL file."
        )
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
        names,
        columns,
        unread,
        has_labels,
        frozenset(minus_ones),
        caveats,
    )


def targets_of(corpus: Corpus, edit_premise: bool = False) -> list[Target]:
    if edit_premise and corpus.task is not Task.PAIR:
        raise InputError(f"{corpus.source} holds no pairs, so it has no premise to edit.")
    if corpus.task is Task.TAGGING:
        return [
            Target(e.row, e.text, kind, tokens=e.tokens, token_start=start, token_end=end)
            for e in corpus.examples
            for kind, start, end in entities(e.tags)
        ]
    if edit_premise:
        return [Target(e.row, e.context or "", e.label, e.text, False) for e in corpus.examples]
    return [Target(e.row, e.text, e.label, e.context) for e in corpus.examples]


def with_text(example: Example, text: str, edit_premise: bool = False) -> Example:
    """The row with an attack's text, and its own label or tags."""
    if edit_premise:
        return replace(example, context=text)
    tokens = tuple(text[start:end] for start, end in token_spans(example.tokens, text))
    return replace(example, text=text, tokens=tokens)


def _example(row: int, cells: Sequence[Any], choice: Choice, names: Sequence[str]) -> Example:
    cell = dict(zip(choice.columns, cells, strict=False))
    if choice.task is Task.TAGGING:
        return _tagged(row, cell, names)
    label = label_in(cell.get("label"), names)
    if choice.flags and not any(map(is_minus_one, cells[len(cell) :])):
        flags = zip(choice.flags, cells[len(cell) :], strict=True)
        label = join_labels(name for name, flag in flags if flag_in(flag))
    if choice.task is Task.TEXT:
        return Example(row, text_in(cell["text"]), label)
    return Example(row, text_in(cell["hypothesis"]), label, context=text_in(cell["premise"]))


def _tagged(row: int, cell: Mapping[str, Any], names: Sequence[str]) -> Example:
    tokens = tuple(map(text_in, items_in(cell["tokens"])))
    if "tags" not in cell:
        if isinstance(cell["tokens"], str) and list(tokens) == cell["tokens"].split():
            tokens = tuple(_TOKEN.findall(cell["tokens"]))  # a plain sentence
        return Example(row, text_in(" ".join(tokens)), tokens=tokens)
    tags = tuple(label_in(tag, names) or "" for tag in items_in(cell["tags"]))
    if len(tokens) != len(tags) or not all(tags):
        raise ValueError(f"has {len(tokens)} tokens and {sum(map(bool, tags))} tags")
    return Example(row, text_in(" ".join(tokens)), tokens=tokens, tags=tags)


def _continues(examples: Sequence[Example]) -> bool:
    return len(examples) > 10 or any(regex.match("(?i)[IEL][-_]|I$", e.tags[0]) for e in examples)


def _wording(example: Example) -> str:
    return " ".join(f"{example.context or ''} {example.text}".casefold().split())
