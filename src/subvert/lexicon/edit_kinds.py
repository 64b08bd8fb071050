"""Name the kinds of edit that turned one text into another."""

from collections.abc import Mapping, Sequence

from subvert.lexicon.keyboard import neighbouring_keys, slips_between
from subvert.records import Edit
from subvert.text import single_character_edits


def edit_kinds(
    text: str, edits: Sequence[Edit], lookalikes: Mapping[str, str], layout: str = "auto"
) -> tuple[str, ...]:
    """List every kind that some one-character edit has. docs/outcomes.md names the kinds."""
    kinds = {"swap" for edit in edits if is_swap(text, edit)}
    for start, end, new in single_character_edits(e for e in edits if not is_swap(text, e)):
        old, left, right = text[start:end], text[max(start - 1, 0) : start], text[end : end + 1]
        if old == new:
            continue
        struck = neighbouring_keys(old, layout) if old else slips_between(left, right, layout)
        tests = {
            "substitution": old and new,
            "insertion": not old,
            "deletion": not new,
            "space": old.isspace() or new.isspace(),
            "case": old.lower() == new.lower(),
            "keyboard": new and new in struck,
            "lookalike": new and new in lookalikes.get(old, ""),
            "interior": left.isalnum() and right.isalnum() and (old + new).isalnum(),
        }
        kinds.update(kind for kind, holds in tests.items() if holds)
    return tuple(sorted(kinds))


def is_swap(text: str, edit: Edit) -> bool:
    old = text[edit.start : edit.end]
    return len(old) == 2 and old != edit.replacement == old[::-1]
