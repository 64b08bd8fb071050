"""Split a word into a long start, a long end, and slots between them (section 3.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from subvert.models.inputs.subwords import NO_SPAN, Encoding, Piece, Subwords, Tokens
from subvert.records import Span

_LONGEST_WORD = 100  # WordPiece reads any word of more characters as the unknown token.


class PieceSlot(NamedTuple):
    """Marks a piece in the middle of a word, which the search may replace."""

    span: Span
    piece_id: int


@dataclass(frozen=True)
class SplitWord:
    positions: range  # of the pieces that the victim's tokenizer gives the word
    start_id: int
    slots: tuple[PieceSlot, ...]
    end_id: int | None  # None in a word of two letters
    span: Span


class Splitter:
    def __init__(self, subwords: Subwords, attachable: Mapping[str, int], min_length: int) -> None:
        self._subwords, self._attachable, self._min_length = subwords, attachable, min_length

    def split(self, text: str, word: Span, encoding: Encoding) -> SplitWord | None:
        """Split one word of the text.

        Returns None if the word is too short or too long, shares a piece with its neighbour, or
        cannot be spelt with the available pieces.
        """
        length = word.end - word.start
        positions = encoding.positions_in(word)
        if not positions or not self._min_length <= length <= _LONGEST_WORD:
            return None
        first, last = encoding.offsets[positions[0]], encoding.offsets[positions[-1]]
        first_piece = self._subwords.pieces.get(encoding.tokens.ids[positions[0]])
        if first_piece is None or text[first[0] : word.start].strip() or last[1] != word.end:
            return None

        # RoBERTa does not mark the start of a word after a bracket. So the new first piece is
        # marked as a start only if the tokenizer's own first piece was.
        half = word.start + length // 2
        starts = (
            (stop, self._start_id(text[word.start : stop], first_piece.starts_word))
            for stop in range(half, word.start, -1)
        )
        middle_start, start_id = next(((s, i) for s, i in starts if i is not None), (0, None))
        if start_id is None:
            return None
        ends = (
            (begin, self._attachable_id(text[begin : word.end]))
            for begin in range(max(half, middle_start + 1), word.end)
        )
        middle_end, end_id = next(((b, i) for b, i in ends if i is not None), (word.end, None))
        slots = self._slots(text, middle_start, middle_end)
        if not slots:
            return None
        return SplitWord(range(positions[0], positions[-1] + 1), start_id, slots, end_id, word)

    def _slots(self, text: str, start: int, end: int) -> tuple[PieceSlot, ...]:
        """Split a word's middle into slots, longest match first, as WordPiece does.

        Returns no slots if some part of it matches no attachable piece.
        """
        slots: list[PieceSlot] = []
        while start < end:
            for stop in range(end, start, -1):
                if (piece_id := self._attachable_id(text[start:stop])) is not None:
                    slots.append(PieceSlot(Span(start, stop), piece_id))
                    break
            else:
                return ()
            start = stop
        return tuple(slots)

    def _start_id(self, text: str, starts_word: bool) -> int | None:
        return self._subwords.piece_ids.get(Piece(self._subwords.normalise(text), starts_word))

    def _attachable_id(self, text: str) -> int | None:
        return self._attachable.get(self._subwords.normalise(text))


class Resplit(NamedTuple):
    tokens: Tokens
    offsets: list[tuple[int, int]]
    slot_positions: list[int]
    slots: list[PieceSlot]


def resplit(encoding: Encoding, words: Sequence[SplitWord], window: int) -> Resplit:
    """Rebuild the model's input with these words in their new pieces, cut to fit the window."""
    by_first = {word.positions[0]: word for word in words}
    replaced = {position for word in words for position in word.positions}
    rows: list[tuple[int, int, tuple[int, int], PieceSlot | None]] = []
    for position, offset in enumerate(encoding.offsets):
        type_id = encoding.tokens.type_ids[position]
        if word := by_first.get(position):
            rows.append((word.start_id, type_id, (offset[0], word.slots[0].span.start), None))
            rows += [(slot.piece_id, type_id, slot.span, slot) for slot in word.slots]
            if word.end_id is not None:
                span = (word.slots[-1].span.end, encoding.offsets[word.positions[-1]][1])
                rows.append((word.end_id, type_id, span, None))
        elif position not in replaced:
            rows.append((encoding.tokens.ids[position], type_id, offset, None))
    if len(rows) > window:  # Cut the end of the attacked text, as the tokenizer will.
        field_end = max(index for index, row in enumerate(rows) if row[2] != NO_SPAN) + 1
        del rows[field_end - (len(rows) - window) : field_end]
    ids, type_ids, offsets, slots = zip(*rows, strict=True)
    positions = [position for position, slot in enumerate(slots) if slot is not None]
    return Resplit(Tokens(ids, type_ids), list(offsets), positions, [slots[p] for p in positions])
