"""Attention over each sequence's own tokens, so that its answer is the same in any batch.

Masked padding adds only zeros to attention's sums, but a longer sum is added up in another order,
which moves the last bits. A search carries that into its next choice. The other layers treat
each token by itself, so they still run on the whole padded batch.
"""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface

from subvert.models.families import family_of

_NAME = "subvert_unpadded"
_USUAL = AttentionInterface()["sdpa"]


def make_padding_harmless(network: Any) -> bool:
    """Switch a frozen network to this attention, and return whether its batches may be padded.

    On a GPU they always may: its products depend on the size of the batch in any case.
    """
    if network.device.type != "cpu":
        return True
    if not family_of(network.config).usual_attention:
        return False
    network.set_attn_implementation(_NAME)
    return True


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **rest: Any
) -> tuple[Tensor, None]:
    """Skip the padding: 3 of (batch, heads, length, width) -> (batch, length, heads, width)."""
    if mask is None or mask.dtype != torch.bool:
        return _USUAL(module, query, key, value, mask, **rest)
    lengths = mask[:, 0, -1].sum(-1).tolist()  # padding is on the right
    runs = [(length, len(list(rows))) for length, rows in groupby(lengths)]
    parts = (tensor.split([count for _, count in runs]) for tensor in (query, key, value))
    outputs = []
    for (length, _), *qkv in zip(runs, *parts, strict=True):
        output, _ = _USUAL(module, *(tensor[:, :, :length] for tensor in qkv), None, **rest)
        outputs.append(nn.functional.pad(output, (0, 0, 0, 0, 0, query.shape[2] - length)))
    return torch.cat(outputs), None


AttentionInterface.register(_NAME, _attend)
AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
