"""Dropout on a CPU, from cheap random bits.

Torch draws a number for each element, which on long texts takes a third of a training step.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16  # the probability of dropping an element is rounded to 16 bits


class FastDropout(TorchFunctionMode):
    """A context in which every dropout mask is drawn from `seed` alone."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._bits = np.random.SFC64(seed)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.dropout:
            return self._dropout(*args, **kwargs)
        is_attention = func is functional.scaled_dot_product_attention and kwargs.get("dropout_p")
        if is_attention and not (kwargs.get("is_causal") or kwargs.get("enable_gqa")):
            return self._attention(*args, **kwargs)
        return func(*args, **kwargs)

    def _dropout(
        self, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Tensor:
        if inplace or not (training and input.is_cpu and 0 < p < 1):
            return functional.dropout(input, p, training, inplace)
        count = input.numel()
        levels = self._bits.random_raw(-(-count // 4)).view(np.uint16)[:count]
        kept = torch.from_numpy(levels >= round(p * _LEVELS)).view(input.shape)
        return input * kept.view(torch.uint8).to(input.dtype) / (1 - p)

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        scale: float | None = None,
        **unused: bool,
    ) -> Tensor:
        """Compute attention with our dropout. Each tensor is (batch, heads, length, width)."""
        scores = (query * (query.shape[-1] ** -0.5 if scale is None else scale)) @ key.mT
        if attn_mask is not None and attn_mask.dtype is torch.bool:
            attn_mask = torch.where(attn_mask, 0, torch.finfo(scores.dtype).min).to(scores.dtype)
        weights = (scores if attn_mask is None else scores + attn_mask).softmax(-1)
        return self._dropout(weights, dropout_p) @ value
