"""Entities as character spans, in the forms that annotation tools and taggers give them.

A ValueError ends the sentence "Row N ...".
"""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import regex

from subvert.records import Found

_STARTS = ("start_char", "start", "start_offset", "start_position")
_ENDS = ("end_char", "end", "end_offset", "end_position")
_TYPES = ("label_", "label", "labels", "entity_type", "entity_group", "entity", "type", "tag")
_QUOTES = ("text", "entity_value", "value")
_WRITTEN = regex.compile(r"\s*(?:\[\s*[\[({\]]|\{\s*.entities)")
_PLACE = regex.compile(r"([BIESLU])-(.+)")


def span_items(cell: Any) -> Sequence[Any] | None:
    """The cell's list, unwrapped. None if it is no list, or a task that nobody annotated."""
    if isinstance(cell, str) and _WRITTEN.match(cell):  # in a CSV file
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                return span_items(read(cell.strip()))
        return None
    if isinstance(cell, Mapping):  # spaCy's training data, or its Doc.to_json()
        return span_items(cell.get("entities", cell.get("ents")))
    cell = getattr(cell, "ents", cell)
    if not isinstance(cell, list | tuple):
        return None
    if not (cell and isinstance(cell[0], Mapping) and "result" in cell[0]):
        return cell
    # Label Studio's annotations. One that is marked as the truth goes first, and then the newest.
    done = [each for each in reversed(cell) if not each.get("was_cancelled")]
    best = max(done, key=lambda each: bool(each.get("ground_truth")), default=None)
    values = (item.get("value") or {} for item in best["result"] or ()) if best else None
    return None if values is None else [value for value in values if value.get("labels")]


def is_span(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) >= 3 and all(isinstance(part, Real) for part in item[:2])
    return not isinstance(item, str) and _field(item, _STARTS) is not None


def spans_in(items: Sequence[Any], text: str, checks_quotes: bool = True) -> list[Found]:
    """Each without the spaces at its ends, in the order of the text."""
    found: list[Found] = []
    for span, continues in (pair for item in items for pair in _read(item, text, checks_quotes)):
        before = found[-1] if found else None
        if (
            continues
            and before
            and before.type == span.type
            and not text[before.end : span.start].strip()
        ):
            found[-1] = before._replace(end=span.end, score=min(before.score, span.score))
        else:
            found.append(span)
    return sorted(found)


def _read(item: Any, text: str, checks_quotes: bool) -> Iterator[tuple[Found, bool]]:
    """With whether it goes on from the one before, as a pipeline's single pieces may."""
    if not is_span(item):
        raise ValueError(f"holds {str(item)[:40]!r}, which is no span with a start and an end")
    if _field(item, ("answer",)) == "reject":  # Prodigy's verdict on this one span
        return
    if isinstance(item, list | tuple):
        item = dict(zip(("start", "end", "label", "score"), item, strict=False))
    start, end, types = (_field(item, names) for names in (_STARTS, _ENDS, _TYPES))
    if not all(isinstance(at, Real) and float(at).is_integer() for at in (start, end)):
        raise ValueError(f"has a span from {start!r} to {end!r}, and those are no whole numbers")
    start, end = int(start), int(end)
    if not 0 <= start <= end <= len(text) or (checks_quotes and not text[start:end].strip()):
        raise ValueError(
            f"has a span from {start} to {end}, which holds none of its text or leaves it: there "
            f"are {len(text)} characters. Offsets count code points from 0, and stop before the end"
        )
    own, quote = text[start:end], _field(item, _QUOTES) if checks_quotes else None
    if (
        isinstance(quote, str)
        and quote.replace("\\n", "\n").split() != own.replace("\\n", "\n").split()
    ):
        raise ValueError(
            f"has the span {quote[:40]!r} from {start} to {end}, where its text has {own[:40]!r}. "
            "Offsets count code points, and a line's end may have changed"
        )
    types = types if isinstance(types, list | tuple) else [types]
    if not types or any(kind is None or not str(kind).strip() for kind in types):
        raise ValueError(f"has a span from {start} to {end} with no label")
    start, score = start + len(own) - len(own.lstrip()), _field(item, ("score",))
    for kind in map(str, types if own.strip() else ()):
        piece = _PLACE.fullmatch(kind) if _field(item, ("entity",)) else None
        span = Found(start, start + len(own.strip()), piece[2] if piece else kind.strip())
        goes_on = bool(piece and (piece[1] in "IEL" or text[start - 1 : start].isalnum()))
        yield span._replace(score=float(score)) if isinstance(score, Real) else span, goes_on


def _field(item: Any, names: Sequence[str]) -> Any:
    values = (item.get(n) if isinstance(item, Mapping) else getattr(item, n, None) for n in names)
    return next((value for value in values if value is not None), None)
