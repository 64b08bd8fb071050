"""Turn the masked-LM head's logits into edits of the original text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex
import torch
from torch import Tensor

from subvert.lexicon.stopwords import STOPWORDS
from subvert.models.inputs.subwords import NO_SPAN, Encoding, Piece, Subwords
from subvert.records import Edit
from subvert.text import copy_case

# A piece is only replaced by one of its own kind, so that the spacing round it stays right.
FROZEN, WORD_START, WORD_REST, PUNCTUATION = range(4)
_WORD = regex.compile(r"[\p{Latin}0-9]+")
_PUNCTUATION = regex.compile(r"[.,;:!?'\"()-]")
_AUXILIARIES = ("is", "was", "were", "could")
_NEGATORS = {
    *("not", "no", "without", "but", "and", "can", "cannot", "'s", *_AUXILIARIES),
    *(f"{verb}n't" for verb in (*_AUXILIARIES, "does", "had", "has", "have")),
}
# For each value of the setting `protect`, the words whose pieces are neither edited nor written.
PROTECTED = {"nothing": set(), "negators": _NEGATORS, "stopwords": _NEGATORS | STOPWORDS}


@dataclass(frozen=True)
class EditableText:
    """Holds a tokenised text, and the kind of piece that may be written at each position."""

    text: str
    encoding: Encoding
    kinds: list[int]

    @property
    def editable(self) -> list[int]:
        return [position for position, kind in enumerate(self.kinds) if kind != FROZEN]


class Decoder:
    def __init__(
        self,
        subwords: Subwords,
        vocabulary_size: int,
        device: torch.device,
        protected: Iterable[str] = (),
    ) -> None:
        self._subwords = subwords
        self._kinds = [FROZEN] * vocabulary_size
        for piece_id, piece in subwords.pieces.items():
            self._kinds[piece_id] = _kind(piece)
        forms = [form for word in protected for form in (word, word.capitalize())]
        for ids in subwords.bare_ids([f" {form}" for form in forms]) if forms else ():
            for piece_id in ids:
                self._kinds[piece_id] = FROZEN
        kinds = torch.tensor(self._kinds, device=device)
        self._banned = torch.arange(4, device=device)[:, None] != kinds  # (kinds, vocabulary)
        self.unwritten = kinds == FROZEN  # (vocabulary,)

    def layout(self, text: str, encoding: Encoding) -> EditableText:
        """Find the kind of each piece of the text. One that may not be replaced is FROZEN."""
        kinds = []
        for piece_id, span in zip(encoding.tokens.ids, encoding.offsets, strict=True):
            kind = FROZEN if span == NO_SPAN else self._kinds[piece_id]
            whole = self._subwords.spells_its_span(piece_id, text[slice(*span)])
            kinds.append(kind if whole else FROZEN)
        return EditableText(text, encoding, kinds)

    def likeliest(self, logits: Tensor, kinds: Tensor) -> Tensor:
        """Pick each token's likeliest piece among those of its own kind.

        `logits` is (tokens, vocabulary). `kinds` and the result are (tokens,).
        """
        return logits.masked_fill(self._banned[kinds], -torch.inf).argmax(-1)

    def edits(self, layout: EditableText, decoded: Sequence[int]) -> list[Edit]:
        """List the edits that write `decoded`, a piece for each editable position, in the text."""
        edits = []
        for position, piece_id in zip(layout.editable, decoded, strict=True):
            if piece_id == layout.encoding.tokens.ids[position]:
                continue
            start, end = layout.encoding.offsets[position]
            before, after = layout.text[start:end].lstrip(), self._subwords.pieces[piece_id].text
            after = copy_case(before, after) if self._subwords.lowercases else after
            if after != before:
                edits.append(Edit(end - len(before), end, after))
        return edits


def _kind(piece: Piece) -> int:
    if _WORD.fullmatch(piece.text):
        return WORD_START if piece.starts_word else WORD_REST
    return PUNCTUATION if _PUNCTUATION.fullmatch(piece.text) else FROZEN
