"""Rows of raw text with character spans, as doccano, Label Studio, spaCy and others export them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from subvert.data.cells import is_null, text_in
from subvert.data.corpus import Corpus
from subvert.data.names import OTHER_NAMES, Chosen, key, place_of
from subvert.data.offsets import (
    CODE_POINTS,
    EDITORS_UNITS,
    GRAPHEMES,
    OTHER_ENDS,
    OTHER_UNITS,
    Counting,
    CountingChoice,
    cuts_a_word,
)
from subvert.data.spans import fit_of, is_span, span_items, spans_in
from subvert.data.table import MAX_FILE_BYTES, MAX_FILE_ROWS, Table, too_large
from subvert.errors import InputError, listing
from subvert.records import MAX_LABELS, Example, Task, TypedSpan
from subvert.tasks.tagging.raw_text import OVERLAP_LEFT_OUT, raw_example

_SPAN_COLUMNS = ("ents", "entities", "spans")  # these may be empty in every row
_MAY_HOLD_SPANS = (*_SPAN_COLUMNS, "label", "labels", "annotations", "privacy_mask", "ner")
_TEXT_COLUMNS = ("text", "full_text", "source_text", "data", *OTHER_NAMES["text"].split())
_ROWS_SEARCHED = 10_000  # for the first span
_MIN_SUSPECT_CUTS = 3  # with fewer, even most of a file's spans may cut words on purpose


class SpanColumns(NamedTuple):
    text: int
    spans: int
    is_aside: bool  # whether the spans are neither chosen nor named as the labels
    has_labels: bool  # whether another column holds labels of whole texts
    other_spans: Sequence[int] = ()  # columns that hold spans too, and are not read


class _SpanRow(NamedTuple):
    number: int
    text: str
    items: Sequence[Any]  # the spans, as the file has them


def span_columns(table: Table, source: str, chosen: Chosen) -> SpanColumns | None:
    """Find the columns of texts and spans. Returns None for rows of any other kind."""
    if table.roles:
        return None
    places = {key(name): index for index, name in reversed(list(enumerate(table.header)))}

    def named(*names: str) -> list[int]:
        return [places[key(name)] for name in names if key(name) in places]

    given = {role: place_of(column, table.header, source) for role, column in chosen.items()}
    wanted = [given[role] for role in ("tags", "label") if role in given]
    contents = {i: _first_spans(table, i) for i in wanted or named(*_MAY_HOLD_SPANS)}
    filled = [i for i, items in contents.items() if items]
    holding = filled + [i for i in named(*_SPAN_COLUMNS) if contents.get(i) == []]
    if not holding:
        return None
    labels = set(named("label", *OTHER_NAMES["label"].split())) - set(holding)
    tags = set(named("tags", *OTHER_NAMES["tags"].split())) - set(holding)
    has_tags = tags and named("tokens", *OTHER_NAMES["tokens"].split())
    is_aside = not wanted and key(table.header[holding[0]]) not in ("label", "labels")
    texts = [given[role] for role in ("text", "tokens") if role in given] or named(*_TEXT_COLUMNS)
    if is_aside and (has_tags or not texts):
        return None
    if not texts:
        raise InputError(
            f"{source} has spans and no column 'text'; it has {listing(table.header)}.\n"
            "Choose one with --text-column."
        )
    return SpanColumns(texts[0], holding[0], is_aside, bool(labels), filled[1:])


def first_text(table: Table, columns: SpanColumns) -> str:
    with suppress(ValueError):
        return next(filter(None, (text_in(cell) for (cell,) in table.rows([columns.text]))), "")
    return ""


def _first_spans(table: Table, column: int) -> Sequence[Any] | None:
    """Find the column's first spans. Returns [] if its lists are empty, and None if it has none."""
    has_lists = has_other_items = False
    with suppress(InputError, ValueError, TypeError, AttributeError, KeyError):
        for (cell,) in islice(table.rows([column]), _ROWS_SEARCHED):
            items = span_items(cell)
            if items and any(map(is_span, items)):
                return items
            if (items is None and not _is_blank(cell)) or (items and isinstance(items[0], str)):
                return None
            has_lists |= items is not None
            has_other_items |= bool(items)  # they may be damaged spans, if later rows have spans
    return [] if has_lists and not has_other_items else None


def _is_blank(cell: Any) -> bool:
    return is_null(cell) or (isinstance(cell, str) and not cell.strip())


def span_corpus(table: Table, source: str, columns: SpanColumns) -> Corpus:
    """Read the rows twice: first to see how offsets were counted, and then to keep them."""
    choice = CountingChoice(() if table.is_prepared else (*OTHER_UNITS, GRAPHEMES, *OTHER_ENDS))
    textless = 0
    for row in _rows(table, source, columns):
        textless += not row.text.strip()
        if row.items:
            choice.add(row.text, len(row.items), partial(fit_of, row.items, row.text, True))
    counting = choice.best
    examples: list[Example] = []
    types: set[str] = set()
    cuts: list[tuple[int, str]] = []  # the row and the words of each span that cuts a word
    span_count = 0
    for row in _rows(table, source, columns):
        if not row.text.strip():
            continue
        spans = _spans_of(row, counting, table, source)
        examples.append(raw_example(row.number, row.text, spans))
        span_count += len(spans)
        cuts += _unconfirmed_cuts(row, spans, counting, table, source)
        types.update(span.type for span in spans)
        if len(types) > MAX_LABELS:
            raise InputError(f"{source} has more than {MAX_LABELS:,} types, which is the limit.")
    if not examples:
        raise InputError(f"{source} has no annotated row with a text.")
    caveats = [*table.caveats, *_offset_caveats(choice, cuts, span_count, source)]
    if textless and not table.is_prepared:
        caveats.append(
            f"Rows of {source} that are left out, since they have no text: {textless:,}."
        )
    if not table.is_prepared and (count := sum(len(e.overlapping) for e in examples)):
        caveats.append(f"Spans of {source} that {OVERLAP_LEFT_OUT}: {count:,}.")
    if columns.other_spans:
        caveats.append(
            f"The spans in {table.header[columns.spans]!r} of {source} were read, and not those in "
            f"{listing(table.header[i] for i in columns.other_spans)}. Choose with --tags-column."
        )
    return Corpus(
        source,
        Task.TAGGING,
        examples,
        tuple(table.label_names(columns.spans)),
        {"text": table.header[columns.text], "spans": table.header[columns.spans]},
        caveats=tuple(caveats),
    )


def _rows(table: Table, source: str, columns: SpanColumns) -> Iterator[_SpanRow]:
    characters = 0
    for number, (cell, marked) in enumerate(table.rows([columns.text, columns.spans])):
        if number in table.unconfirmed:
            continue
        try:
            text = text_in(cell)
            items = span_items(marked) if text.strip() and not _is_blank(marked) else ()
            if items is None:
                raise ValueError(f"holds {str(marked)[:40]!r} where a list of spans should be")
        except ValueError as error:
            raise InputError(f"{table.row_name(number, source)} {error}.") from None
        characters += len(text)
        if table.is_limited and (number >= MAX_FILE_ROWS or characters > MAX_FILE_BYTES):
            raise too_large(
                source, f"has over {MAX_FILE_ROWS:,} rows or {MAX_FILE_BYTES:,} characters"
            )
        yield _SpanRow(number, text, items)


def _spans_of(row: _SpanRow, counting: Counting, table: Table, source: str) -> list[TypedSpan]:
    try:
        spans = spans_in(row.items, row.text, counting=counting)
    except (ValueError, TypeError) as error:
        cause = error if isinstance(error, ValueError) else "holds spans of an unknown form"
        raise InputError(f"{table.row_name(row.number, source)} {cause}.") from None
    return sorted({TypedSpan(*span[:3]) for span in spans})  # a score means nothing in the truth


def _unconfirmed_cuts(
    row: _SpanRow, spans: Sequence[TypedSpan], counting: Counting, table: Table, source: str
) -> list[tuple[int, str]]:
    """List the spans that start or end inside a word, unless they quote their own words.

    Raise an error if another unit of offsets would fit this row.
    """
    cuts = [row.text[a:b] for a, b, *_ in spans if cuts_a_word(row.text, a, b)]
    if not cuts or table.is_prepared or not fit_of(row.items, row.text, True, counting).misfits:
        return []
    for other in (CODE_POINTS, *EDITORS_UNITS):
        if not fit_of(row.items, row.text, True, other).misfits:
            raise InputError(
                f"{table.row_name(row.number, source)} has spans that cut words, such as "
                f"{listing(cuts, 3)}. Its offsets seem to count {other.description}, while the "
                f"other rows count {counting.description}. Count them alike in every row. If the "
                "cuts are meant, confirm them by giving each span its words, as `text`."
            )
    return [(row.number, words) for words in cuts]


def _offset_caveats(
    choice: CountingChoice, cuts: Sequence[tuple[int, str]], span_count: int, source: str
) -> Iterator[str]:
    if choice.best is not CODE_POINTS:
        yield (
            f"The offsets of {source} were read as {choice.best.description}. As plain code "
            "points, its spans would not fit their words."
        )
    elif choice.undecided_texts:
        yield (
            f"The offsets of {source} were read as code points. If its tool counts an emoji as "
            f"two, as doccano does, then the spans of {choice.undecided_texts:,} rows are shifted. "
            "To settle it, give each span its words, as `text`."
        )
    if not cuts:
        return
    problem = (
        f"{len(cuts):,} of the {span_count:,} spans of {source} start or end inside a word, such "
        f"as {listing([cuts[0][1]])} in row {cuts[0][0]}."
    )
    remedy = "If that is meant, confirm it by giving each span its words, as `text`."
    if len(cuts) >= _MIN_SUSPECT_CUTS and 2 * len(cuts) > span_count:
        raise InputError(
            f"{problem}\nOffsets must count characters, and not tokens, and the texts must not "
            f"have changed since they were annotated. {remedy}"
        )
    yield f"{problem} {remedy}"
