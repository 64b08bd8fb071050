"""How attention depends on where tokens lie: rotary positions, order, reach and distance."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from subvert.models.families import Layers

Turn = Callable[[int, Tensor], Tensor]  # a layer's index, and (..., tokens, width) -> the same
Bias = Callable[[int], Tensor | None]  # a layer's index -> (heads or 1, queries, keys)
UNSEEN = -1e30  # finite, so that a padded query which sees no key gives no NaN


class Positions:
    def __init__(self, base: Any, layers: Layers, depth: int) -> None:
        self._base, self._layers, self.is_causal = base, layers, layers.is_causal
        self._reaches = [layers.reach(base, index) for index in range(depth)]
        self._rotary = [layers.rotary(base, i) for i in range(depth)] if layers.rotary else []
        self.turns = bool(self._rotary)
        self.has_bias = bool(layers.is_causal or layers.distance_bias or any(self._reaches))

    def turner(self, places: Tensor, scaled: bool = True) -> Turn:
        """For tokens at `places` (tokens,). A turn that follows another is not `scaled` again."""

        @cache
        def waves(frequencies: Tensor, scale: float) -> tuple[Tensor, Tensor]:
            angles = (places[:, None].float() * frequencies.float()).repeat(1, 2)
            return angles.cos() * scale, angles.sin() * scale

        def turn(depth: int, vectors: Tensor) -> Tensor:
            frequencies, scale = self._rotary[depth]
            cos, sin = waves(frequencies, scale if scaled else 1.0)
            low, high = vectors.chunk(2, -1)
            return vectors * cos + torch.cat([-high, low], -1) * sin

        return turn

    def bias(self, distances: Tensor, like: Tensor) -> Bias:
        """`distances` (queries, keys) holds each key's place less the query's."""

        @cache
        def within(reach: int | None) -> Tensor:
            found, learnt = like.new_zeros(1, *distances.shape), self._layers.distance_bias
            if learnt:
                found = learnt(self._base, distances).permute(2, 0, 1)
            if self.is_causal:
                found = found.masked_fill(distances > 0, UNSEEN)
            return found.masked_fill(distances.abs() > reach, UNSEEN) if reach else found

        return lambda depth: within(self._reaches[depth]) if self.has_bias else None

    def own_bias(self, length: int, like: Tensor) -> Bias:
        """Among the tokens of one text."""
        if not self.has_bias:
            return lambda depth: None
        places = torch.arange(length, device=like.device)
        return self.bias(places - places[:, None], like)
