"""Texts before and after an attack, cut short, with their edits marked."""

from collections.abc import Mapping, Sequence
from typing import Any

from subvert.records import Edit, Span
from subvert.reporting.sheet import Entry
from subvert.storage.store import edits_of
from subvert.tasks.tagging.span_goals import entity_in, is_entity
from subvert.text import apply_edits

MAX_CHARACTERS = 400  # shown of one text; the Parquet file has it whole
_LEAD = 60  # characters kept before the first edit of a text that is cut


def before_and_after(outcome: Mapping[Any, Any]) -> tuple[Entry, Entry]:
    text, edits = outcome["text"], edits_of(outcome)
    return marked_texts(text, apply_edits(text, edits), edits)


def marked_texts(text: str, adversarial: str, edits: Sequence[Edit]) -> tuple[Entry, Entry]:
    """Mark what the edits removed from the text, and what they wrote into the adversarial one."""
    removed, written, shift = [], [], 0
    for start, end, replacement in edits:
        removed.append(Span(start, end))
        written.append(Span(start + shift, start + shift + len(replacement)))
        shift += len(replacement) - (end - start)
    return excerpt(text, removed), excerpt(adversarial, written)


def described_label(outcome: Mapping[Any, Any]) -> str:
    """Give the target's label, followed by its words if it is an entity."""
    if not is_entity(outcome):
        return outcome["label"]
    return f"{outcome['label']} ({entity_in(outcome, outcome['text'])[:_LEAD]})"


def excerpt(text: str, marks: Sequence[Span]) -> Entry:
    start = max(0, min(marks[0].start - _LEAD, len(text) - MAX_CHARACTERS)) if marks else 0
    end = start + MAX_CHARACTERS
    before, after = "…" if start else "", "…" if end < len(text) else ""
    shown, shift = before + text[start:end] + after, len(before) - start
    return Entry(
        shown, marks=[(a + shift, min(b, end) + shift) for a, b in marks if a < min(b, end)]
    )
