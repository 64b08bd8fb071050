"""Pad sequences of ids into tensors, and turn those into a network's arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from subvert.models.inputs.subwords import Subwords, Tokens


@dataclass(frozen=True)
class Batch:
    """Sequences padded on the right, so that a position means the same as in one alone."""

    ids: Tensor  # (batch, length)
    type_ids: Tensor | None  # (batch, length)
    mask: Tensor  # (batch, length), 1 on real tokens
    lengths: Sequence[int]

    @property
    def has_padding(self) -> bool:
        return min(self.lengths) < max(self.lengths)

    @classmethod
    def of(cls, sequences: Sequence[Tokens], subwords: Subwords, device: torch.device) -> "Batch":
        lengths = [len(sequence.ids) for sequence in sequences]
        arrays = np.zeros((3, len(sequences), max(lengths)), dtype=np.int64)
        arrays[0] = subwords.pad_id
        for row, (sequence, length) in enumerate(zip(sequences, lengths, strict=True)):
            arrays[0, row, :length] = sequence.ids
            arrays[1, row, :length] = sequence.type_ids
            arrays[2, row, :length] = 1
        ids, type_ids, mask = torch.from_numpy(arrays).to(device)
        return cls(ids, type_ids if subwords.uses_type_ids else None, mask, lengths)

    def inputs(self, embeddings: Tensor | None = None) -> dict[str, Any]:
        """Give a network's keyword arguments. `embeddings` (batch, length, width) replace ids."""
        inputs = {"input_ids": self.ids} if embeddings is None else {"inputs_embeds": embeddings}
        if self.has_padding:
            inputs["attention_mask"] = self.mask
        if self.type_ids is not None:
            inputs["token_type_ids"] = self.type_ids
        return inputs


def with_mask_as_bias(inputs: dict[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor]:
    """Make the mask a bias (batch, 1, 1, length). A plain one would be read back from the GPU."""
    if (mask := inputs.get("attention_mask")) is None:
        return inputs
    bias = (1 - mask[:, None, None].to(dtype)) * torch.finfo(dtype).min
    return inputs | {"attention_mask": bias}


def causal_bias(embeddings: Tensor) -> Tensor:
    """Make a causal mask as a bias too: (batch, length, width) -> (1, 1, length, length)."""
    length = embeddings.shape[1]
    return embeddings.new_full((1, 1, length, length), torch.finfo(embeddings.dtype).min).triu(1)


def move_padding_left(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Move the padding left, for a head that reads the last position whatever the mask says."""
    mask = inputs.get("attention_mask")
    if mask is None:
        return inputs
    rows = torch.arange(len(mask), device=mask.device)[:, None]
    order = mask.argsort(dim=1, stable=True)
    return {name: tensor[rows, order] for name, tensor in inputs.items()}
