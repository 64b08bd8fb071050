"""How attention depends on position: rotary embeddings, causal order, windows and biases."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from subvert.models.families import Layers

Rotation = Callable[[int, Tensor], Tensor]  # a layer's index and (..., tokens, width) -> that shape
Bias = Callable[[int], Tensor | None]  # a layer's index -> (heads or 1, queries, keys)
UNSEEN = -1e30  # finite, so that a padded query which sees no key gives no NaN


class Positions:
    def __init__(self, base: Any, layers: Layers, depth: int) -> None:
        self._base, self._layers, self.is_causal = base, layers, layers.is_causal
        self._windows = [layers.window(base, index) for index in range(depth)]
        self._rotary = [layers.rotary(base, i) for i in range(depth)] if layers.rotary else []
        self.is_rotary = bool(self._rotary)
        self.has_bias = bool(layers.is_causal or layers.distance_bias or any(self._windows))

    def rotation(self, positions: Tensor, scaled: bool = True) -> Rotation:
        """Make the rotary embedding for tokens at `positions` (tokens,).

        Vectors that have been rotated once already must not be `scaled` again.
        """

        @cache
        def cos_and_sin(frequencies: Tensor, scale: float) -> tuple[Tensor, Tensor]:
            angles = (positions[:, None].float() * frequencies.float()).repeat(1, 2)
            return angles.cos() * scale, angles.sin() * scale

        def rotate(depth: int, vectors: Tensor) -> Tensor:
            frequencies, scale = self._rotary[depth]
            cos, sin = cos_and_sin(frequencies, scale if scaled else 1.0)
            low, high = vectors.chunk(2, -1)
            return vectors * cos + torch.cat([-high, low], -1) * sin

        return rotate

    def bias(self, distances: Tensor, like: Tensor) -> Bias:
        """Make attention's bias. `distances` (queries, keys) is key minus query position."""

        @cache
        def within(window: int | None) -> Tensor:
            bias, learnt = like.new_zeros(1, *distances.shape), self._layers.distance_bias
            if learnt:
                bias = learnt(self._base, distances).permute(2, 0, 1)
            if self.is_causal:
                bias = bias.masked_fill(distances > 0, UNSEEN)
            return bias.masked_fill(distances.abs() > window, UNSEEN) if window else bias

        return lambda depth: within(self._windows[depth]) if self.has_bias else None

    def text_bias(self, length: int, like: Tensor) -> Bias:
        """Make the bias among the tokens of one whole text."""
        if not self.has_bias:
            return lambda depth: None
        positions = torch.arange(length, device=like.device)
        return self.bias(positions - positions[:, None], like)
