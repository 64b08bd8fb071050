"""Rows of raw text with character spans, as doccano, Label Studio, spaCy and others export them."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from subvert.data.cells import is_null, text_in
from subvert.data.corpus import Corpus
from subvert.data.names import OTHER_NAMES, Chosen, key, place_of
from subvert.data.spans import is_span, span_items, spans_in
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, Table, too_large
from subvert.errors import InputError, listing
from subvert.records import MAX_LABELS, Task
from subvert.tasks.tagging.raw_text import raw_example, without_overlaps

_OF_SPANS = ("spans", "ents", "entities")  # these may be empty in every row
_MAY_HOLD_SPANS = (*_OF_SPANS, "label", "labels", "annotations", "privacy_mask", "ner")
_OF_TEXTS = ("text", "full_text", "source_text", "data", *OTHER_NAMES["text"].split())
_ROWS_SEARCHED = 10_000  # for the first span


class SpanColumns(NamedTuple):
    text: int
    spans: int
    answer: int | None  # Prodigy's verdict on the row
    is_aside: bool  # neither chosen nor named as the labels
    has_labels: bool  # in another column


def span_columns(table: Table, source: str, chosen: Chosen) -> SpanColumns | None:
    """None unless the rows hold spans, and no tokens with tags."""
    if table.roles:
        return None
    places = {key(name): index for index, name in reversed(list(enumerate(table.header)))}

    def named(*names: str) -> list[int]:
        return [places[key(name)] for name in names if key(name) in places]

    given = {role: place_of(own, table.header, source) for role, own in chosen.items()}
    wanted = [given[role] for role in ("tags", "label") if role in given]
    holding = [i for i in wanted or named(*_MAY_HOLD_SPANS) if _holds_spans(table, i)]
    if not holding:
        return None
    labels = set(named("label", *OTHER_NAMES["label"].split())) - set(holding)
    tags = set(named("tags", *OTHER_NAMES["tags"].split())) - set(holding)
    has_tags = tags and named("tokens", *OTHER_NAMES["tokens"].split())
    is_aside = not wanted and table.header[holding[0]] not in ("label", "labels")
    texts = [given[role] for role in ("text", "tokens") if role in given] or named(*_OF_TEXTS)
    if is_aside and (has_tags or not texts):
        return None
    if not texts:
        raise InputError(
            f"{source} has spans and no column 'text'; it has {listing(table.header)}.\n"
            "Choose one with --text-column."
        )
    return SpanColumns(
        texts[0], holding[0], next(iter(named("answer")), None), is_aside, bool(labels)
    )


def first_text(table: Table, columns: SpanColumns) -> str:
    with suppress(ValueError):
        texts = (text_in(_unwrapped(cell)) for (cell,) in table.rows([columns.text]))
        return next(filter(None, texts), "")
    return ""


def _holds_spans(table: Table, column: int) -> bool:
    has_lists = False
    with suppress(InputError, ValueError, TypeError, AttributeError, KeyError):
        for (cell,) in islice(table.rows([column]), _ROWS_SEARCHED):
            if items := span_items(cell):
                return is_span(items[0])
            if items is None and not (is_null(cell) or cell == "" or isinstance(cell, list)):
                return False
            has_lists |= items is not None
    return has_lists and key(table.header[column]) in _OF_SPANS


def span_corpus(table: Table, source: str, columns: SpanColumns) -> Corpus:
    examples, left_out, characters, types = [], Counter[str](), 0, set[str]()
    read = [column for column in columns[:3] if column is not None]
    for row, (cell, marked, *answer) in enumerate(table.rows(read)):
        try:
            text, items = text_in(_unwrapped(cell)), span_items(marked)
            if items is None and not (is_null(marked) or marked == "" or isinstance(marked, list)):
                raise ValueError(f"holds {str(marked)[:40]!r} where a list of spans should be")
            spans = sorted(set(spans_in(items or (), text)))
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            cause = error if isinstance(error, ValueError) else "holds spans of an unknown form"
            raise InputError(f"Row {row} of {source} (counted from 0) {cause}.") from None
        characters += len(text)
        if table.is_limited and (row >= MAX_FILE_ROWS or characters > MAX_FILE_BYTES):
            raise too_large(
                source, f"has over {MAX_FILE_ROWS:,} rows or {MAX_FILE_BYTES:,} characters"
            )
        is_skipped = isinstance(cell, Mapping) and (items is None or not marked)
        if not text.strip():
            left_out["Rows of {} that are left out, since they have no text"] += 1
        elif is_skipped or answer in (["reject"], ["ignore"]):
            left_out["Rows of {} that are left out as skipped, rejected or not annotated"] += 1
        else:
            kept = without_overlaps(spans)
            left_out["Spans of {} that are left out, since they overlap another"] += len(
                spans
            ) - len(kept)
            examples.append(raw_example(row, text, kept))
            types.update(span.type for span in kept)
        if len(types) > MAX_LABELS:
            raise InputError(f"{source} has more than {MAX_LABELS:,} types, which is the limit.")
    if not examples:
        raise InputError(f"{source} has no annotated row with a text.")
    counts = [f"{what.format(source)}: {count:,}." for what, count in left_out.items() if count]
    return Corpus(
        source,
        Task.TAGGING,
        examples,
        tuple(table.label_names(columns.spans)),
        {"text": table.header[columns.text], "spans": table.header[columns.spans]},
        caveats=(*table.caveats, *counts),
    )


def _unwrapped(cell: Any) -> Any:
    """Label Studio keeps a task's fields under `data`."""
    if not isinstance(cell, Mapping):
        return cell
    texts = {name: value for name, value in cell.items() if isinstance(value, str)}
    if "text" not in texts and len(texts) != 1:
        raise ValueError(f"has the fields {listing(texts)}, and none is called 'text'. Rename one")
    return texts.get("text", next(iter(texts.values())))
