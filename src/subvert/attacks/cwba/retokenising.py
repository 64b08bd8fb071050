"""Check whether an attacked word tokenises into the pieces that were chosen (section 4.3)."""

from collections.abc import Mapping, Sequence

from subvert.attacks.cwba.splitting import PieceSlot, SplitWord
from subvert.models.inputs.subwords import Subwords
from subvert.records import Edit, Span
from subvert.text import apply_edits


def count_retokenised(
    text: str,
    edits: Sequence[Edit],
    words: Sequence[SplitWord],
    chosen: Mapping[PieceSlot, int],
    subwords: Subwords,
) -> dict[str, float]:
    """Count the words that got a new piece, and those of them that then tokenise differently.

    `chosen` maps each slot to the id of the piece that was chosen for it.
    """
    (encoding,) = subwords.encode([apply_edits(text, edits)])

    def growth(before: int) -> int:
        return sum(len(e.replacement) - (e.end - e.start) for e in edits if e.start <= before)

    changed = retokenised = 0
    for word in words:
        ids = [chosen.get(slot, slot.piece_id) for slot in word.slots]
        if ids == [slot.piece_id for slot in word.slots]:
            continue
        start, end = word.span
        positions = encoding.positions_in(Span(start + growth(start), end + growth(end)))
        intended = [word.start_id, *ids, *([] if word.end_id is None else [word.end_id])]
        changed += 1
        retokenised += intended != [encoding.tokens.ids[position] for position in positions]
    return {"changed_words": changed, "retokenised_words": retokenised}
