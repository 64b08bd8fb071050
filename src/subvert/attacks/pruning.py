"""Undo the edits that a success does not need."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from subvert.models.views.access import BudgetSpent, LabelView
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits


def prune(
    victim: LabelView,
    text: str,
    groups: Sequence[Sequence[Edit]],
    allows: Callable[[list[Edit]], Search[bool]] | None = None,
    harmless: Iterable[str] = (),
    repeat: bool = True,
) -> Search[list[Edit]]:
    """Drop groups of edits, first to last, as long as the text still fools the victim.

    It asks the victim for labels only. `allows` is a further test that the remaining edits must
    pass before the victim is asked. The `harmless` texts are already known not to fool the victim.
    With `repeat`, it goes over the groups until no more can be dropped; without, it tries each
    once.
    """
    kept = [group for group in groups if group]
    refused = set(harmless)
    with suppress(BudgetSpent):
        size_before = 0
        while len(kept) != size_before and (repeat or not size_before):
            size_before = len(kept)
            for group in list(kept):
                rest = [edit for other in kept if other is not group for edit in other]
                shorter = apply_edits(text, rest)
                if not rest or shorter in refused:
                    continue
                allowed = allows is None or (yield from allows(rest))
                if allowed and (yield from victim.fooling([shorter])):
                    kept = [other for other in kept if other is not group]
                else:
                    refused.add(shorter)
    return [edit for group in kept for edit in group]
