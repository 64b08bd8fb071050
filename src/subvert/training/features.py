"""Examples as training features, tokenised exactly as the attacks will tokenise them."""

from collections.abc import Sequence
from typing import Any

from datasets import Dataset

from subvert.goals import ALWAYS, first_pieces
from subvert.models.subwords import Subwords
from subvert.records import Example
from subvert.text import token_spans

IGNORED = -100  # the label that the loss skips


def training_features(
    examples: Sequence[Example], labels: Sequence[str], subwords: Subwords
) -> Dataset:
    return Dataset.from_list(feature_rows(examples, labels, subwords))


def feature_rows(
    examples: Sequence[Example], labels: Sequence[str] | None, subwords: Subwords
) -> list[dict[str, Any]]:
    """With no `labels`, the inputs alone."""
    index = {label: position for position, label in enumerate(labels or ())}
    inputs = [e.text if e.context is None else (e.context, e.text) for e in examples]
    rows = []
    for example, encoding in zip(examples, subwords.encode(inputs), strict=True):
        tokens = encoding.tokens
        row: dict[str, Any] = {"input_ids": tokens.ids, "length": len(tokens.ids)}
        if subwords.uses_type_ids:
            row["token_type_ids"] = tokens.type_ids
        if labels and example.label is not None:
            row["labels"] = index[example.label]
        elif labels:
            row["labels"] = [IGNORED] * len(tokens.ids)
            pieces = first_pieces(token_spans(example.tokens, example.text), encoding.offsets)
            for piece, tag in zip(pieces, example.tags, strict=True):
                if piece != ALWAYS:
                    row["labels"][piece] = index[tag]
        rows.append(row)
    return rows
