"""Examples as a network trains on them, tokenised exactly as the attacks will tokenise them."""

import hashlib
from collections.abc import Mapping, Sequence

from subvert.goals import ALWAYS, first_pieces
from subvert.models.subwords import Encoding, Subwords
from subvert.records import Example
from subvert.text import token_spans

IGNORED = -100  # the label that the loss skips


def encoded(examples: Sequence[Example], subwords: Subwords) -> list[Encoding]:
    return subwords.encode([e.text if e.context is None else (e.context, e.text) for e in examples])


def piece_tags(
    example: Example, encoding: Encoding, index: Mapping[str, int], length: int
) -> list[int]:
    """(length,): each token's tag stands on its first piece."""
    tags = [IGNORED] * length
    pieces = first_pieces(token_spans(example.tokens, example.text), encoding.offsets)
    for piece, tag in zip(pieces, example.tags, strict=True):
        if piece != ALWAYS:
            tags[piece] = index[tag]
    return tags


def characters_in(example: Example) -> int:
    return len(example.text) + len(example.context or "")


def rows_digest(examples: Sequence[Example]) -> str:
    found = hashlib.sha256()
    for example in examples:
        found.update(ascii((example.text, example.context, example.label, example.tags)).encode())
    return found.hexdigest()[:16]
