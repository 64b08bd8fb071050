"""Read entities as character spans, in the forms that annotation tools and taggers give them.

The message of a ValueError completes the sentence "Row N ...".
"""

import ast
import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import regex

from subvert.data.offsets import CODE_POINTS, Counting, Fit, cuts_a_word
from subvert.records import TypedSpan

STARTS = ("start_char", "start", "start_offset", "start_position")
ENDS = ("end_char", "end", "end_offset", "end_position")
_TYPES = ("label_", "label", "labels", "entity_type", "entity_group", "entity", "type", "tag")
_QUOTES = ("text", "entity_value", "value")
_WRITTEN_OUT = regex.compile(r"""\s*(?:\[\s*[\[({\]]|\{\s*["'}])""")
_WRITTEN_OFFSET = regex.compile(r"\s*-?[0-9]{1,12}(?:\.0*)?\s*")
_PREFIXED_TAG = regex.compile(r"([BIESLU])-(.+)")


def span_items(cell: Any) -> Sequence[Any] | None:
    """Find the list of spans in a cell or in a tagger's answer. Returns None if there is none."""
    if isinstance(cell, str) and _WRITTEN_OUT.match(cell):  # in a CSV file
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                return span_items(read(cell.strip()))
        return None
    if isinstance(cell, list | tuple):
        return cell
    # spaCy's Doc, its JSON and its training data have entities, and named groups of spans.
    entities = span_items(_field(cell, ("entities", "ents"))) if cell is not None else None
    if entities:
        return entities
    groups = _field(cell, ("spans",))
    if groups is None and entities is None and isinstance(cell, Mapping):
        groups = cell
    items = _in_groups(groups) if isinstance(groups, Mapping) else groups
    return items if isinstance(items, list | tuple) else entities


def _in_groups(groups: Mapping[str, Any]) -> list[Any] | None:
    """List the spans of all groups, or those that `datasets` stores as one list for each field."""
    lists = {name: group for name, group in groups.items() if group is not None}
    if any(isinstance(group, str) or not hasattr(group, "__len__") for group in lists.values()):
        return None
    if not lists.keys().isdisjoint(STARTS):
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=False)]
    return [span for group in lists.values() for span in group]


def is_span(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) >= 3 and all(isinstance(_number(part), Real) for part in item[:2])
    return not isinstance(item, str) and _field(item, (*STARTS, *ENDS)) is not None


def spans_in(
    items: Sequence[Any], text: str, checks_quotes: bool = True, counting: Counting = CODE_POINTS
) -> list[TypedSpan]:
    """Read the spans in the order of the text, each without the spaces at its ends.

    With `checks_quotes`, a span that repeats its own words must match the text.
    """
    spans: list[TypedSpan] = []
    for item in items:
        for span, continues in _read(item, text, checks_quotes, counting):
            last = spans[-1] if spans and continues else None
            if last and last.type == span.type and not text[last.end : span.start].strip():
                spans[-1] = last._replace(end=span.end, score=min(last.score, span.score))
            else:
                spans.append(span)
    return sorted(spans)


def fit_of(items: Sequence[Any], text: str, checks_quotes: bool, counting: Counting) -> Fit:
    """Measure how well the spans fit the text if their offsets are counted in this way."""
    try:
        spans = [span[:2] for span in spans_in(items, text, checks_quotes, counting)]
    except (ValueError, TypeError):
        return Fit([], len(items), is_valid=False)
    if checks_quotes and all(isinstance(_field(item, _QUOTES), str) for item in items):
        return Fit(spans, 0)  # their own words confirm them, even inside a word
    return Fit(spans, sum(cuts_a_word(text, *span) for span in spans))


def _read(
    item: Any, text: str, checks_quotes: bool, counting: Counting
) -> Iterator[tuple[TypedSpan, bool]]:
    """Yield a span for each type, and whether it continues the last, as a pipeline's pieces do."""
    if not is_span(item):
        raise ValueError(f"holds {str(item)[:40]!r}, which is not a span with a start and an end")
    if isinstance(item, list | tuple):
        item = dict(zip(("start", "end", "label", "score"), item, strict=False))
    if _field(item, ("answer",)) in ("reject", "ignore"):  # Prodigy's verdict on this one span
        return
    start, end = _offsets(item, text, counting)
    covered = text[start:end]
    if checks_quotes:
        _check_words(item, covered, start, end)
    types = _field(item, _TYPES)
    types = types if isinstance(types, list | tuple) else [types]
    if not types or any(kind is None or not str(kind).strip() for kind in types):
        raise ValueError(f"has a span from {start} to {end} with no label")
    if not covered.strip():
        return
    start += len(covered) - len(covered.lstrip())
    score = _field(item, ("score",))
    for kind in map(str, types):
        piece = _PREFIXED_TAG.fullmatch(kind) if _field(item, ("entity",)) else None
        span = TypedSpan(start, start + len(covered.strip()), piece[2] if piece else kind.strip())
        continues = bool(piece and (piece[1] in "IEL" or text[start - 1 : start].isalnum()))
        yield span._replace(score=float(score)) if isinstance(score, Real) else span, continues


def _offsets(item: Any, text: str, counting: Counting) -> tuple[int, int]:
    start, end = _number(_field(item, STARTS)), _number(_field(item, ENDS))
    if not all(isinstance(at, Real) and float(at).is_integer() for at in (start, end)):
        raise ValueError(f"has a span from {start!r} to {end!r}, which are not whole numbers")
    if (offsets := counting.code_points(text, int(start), int(end))) is None:
        raise ValueError(
            f"has a span from {int(start)} to {int(end)}, which does not lie within its text of "
            f"{len(text)} characters. Offsets were read as {counting.description}"
        )
    return offsets


def _check_words(item: Any, covered: str, start: int, end: int) -> None:
    if not covered.strip():
        raise ValueError(f"has a span from {start} to {end}, which holds none of its text")
    quote = _field(item, _QUOTES)
    if isinstance(quote, str) and _words_of(quote) != _words_of(covered):
        raise ValueError(
            f"has the span {quote[:40]!r} from {start} to {end}, where its text has "
            f"{covered[:40]!r}. The text may have changed since it was annotated"
        )


def _words_of(text: str) -> list[str]:
    # Label Studio writes a line break inside a span as a backslash and an n.
    return unicodedata.normalize("NFC", text).replace("\\n", "\n").split()


def _number(offset: Any) -> Any:
    is_written = isinstance(offset, str) and _WRITTEN_OFFSET.fullmatch(offset)
    return float(offset) if is_written else offset


def _field(item: Any, names: Sequence[str]) -> Any:
    """Get the first of these keys or attributes that has a value."""
    is_mapping = isinstance(item, Mapping)
    for name in names:
        if (value := item.get(name) if is_mapping else getattr(item, name, None)) is not None:
            return value
    return None
