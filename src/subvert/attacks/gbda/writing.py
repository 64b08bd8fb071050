"""Turn the pieces that GBDA draws into edits of the original text."""

from collections.abc import Mapping, Sequence

from subvert.models.inputs.subwords import Encoding, Subwords
from subvert.records import Edit
from subvert.text import copy_case


def editable_positions(
    subwords: Subwords, text: str, encoding: Encoding, among: Sequence[int]
) -> list[int]:
    """Keep those positions whose piece spells exactly the text in its span."""
    ids, offsets = encoding.tokens.ids, encoding.offsets
    return [p for p in among if subwords.spells_its_span(ids[p], text[slice(*offsets[p])])]


def written_edits(
    subwords: Subwords, text: str, encoding: Encoding, drawn: Mapping[int, int]
) -> list[Edit]:
    """List the edits that write the drawn pieces into the text.

    `drawn` maps positions to piece ids. Spaces are added or removed, so that each new piece starts
    a word or continues one, as it did when drawn.
    """
    ids = [drawn.get(position, old) for position, old in enumerate(encoding.tokens.ids)]
    edits: list[Edit] = []
    for position, piece_id in drawn.items():
        if piece_id == encoding.tokens.ids[position]:
            continue
        start, end = encoding.offsets[position]
        old, piece = text[start:end].lstrip(), subwords.pieces[piece_id]
        start, new = (
            end - len(old),
            copy_case(old, piece.text) if subwords.lowercases else piece.text,
        )
        touching = edits and edits[-1].end == start
        left = edits[-1].replacement[-1:] if touching else text[start - 1 : start]
        if piece.starts_word and left.isalnum() and new[:1].isalnum():
            new = " " + new
        elif not piece.starts_word and left == " " and not touching:
            start -= 1
        following = subwords.pieces.get(ids[position + 1]) if position + 1 < len(ids) else None
        if following and following.starts_word and (new[-1:] + text[end : end + 1]).isalnum():
            new += " " if end < len(text) else ""
        edits.append(Edit(start, end, new))
    return edits
