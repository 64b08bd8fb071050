"""What one pass forward and back over a text keeps, so that edits of it can be estimated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from subvert.models.fast_loop.layered import Attend, LayeredNetwork, Packing
from subvert.models.inputs.subwords import Tokens
from subvert.tasks.goal import Clauses


class KeptLayer(NamedTuple):
    """One layer's attention, token by token. A trace stores the six side by side."""

    queries: Tensor  # (..., width), scaled as in attention
    keys: Tensor  # (..., width)
    values: Tensor  # (..., width)
    gradients: Tensor  # (..., width): the margin's gradient at attention's output
    log_sums: Tensor  # (..., 1): the log of the sum of each query's attention weights
    baselines: Tensor  # (..., 1): the dot product of each gradient with its own output

    @classmethod
    def split(cls, joined: Tensor) -> "KeptLayer":
        return cls(*joined.split([(joined.shape[-1] - 2) // 4] * 4 + [1, 1], -1))


@dataclass(frozen=True, eq=False)
class Trace:
    tokens: Tokens
    clauses: Clauses
    layers: Sequence[Tensor]  # each (length, heads, 4 * width + 2), as `KeptLayer` splits it
    is_causal: bool = False
    last_read: int | None = None  # the position that a decoder's head reads
    pooled: Tensor | None = None  # (length, width): the last states, if the head takes their mean


def bytes_per_token(network: LayeredNetwork) -> int:
    """Work out the memory that a trace keeps for each token of its text."""
    config, embeddings = network.network.config, network.network.get_input_embeddings().weight
    numbers = sum(4 * block.width + 2 * config.num_attention_heads for block in network.blocks)
    if network.pooling == "mean":
        numbers += config.hidden_size
    return numbers * embeddings.element_size()


class Recorder:
    """Watches one batch's attention, and makes each text's trace from its gradients."""

    def __init__(self, network: LayeredNetwork) -> None:
        self._network = network
        self._pooled: Tensor | None = None
        self._projected: list[Tensor] = []
        self.attended: list[Tensor] = []

    def watch(self, packing: Packing) -> Attend:
        def attend(depth: int, projected: Tensor) -> Tensor:
            self._projected.append(projected.detach())
            self.attended.append(packing.attend(depth, projected))
            return self.attended[-1]

        self._packing = packing
        return attend

    def keep(self, states: Tensor) -> None:
        self._pooled = states.detach()

    @torch.no_grad()
    def traces(
        self, texts: Sequence[tuple[Tokens, Clauses]], gradients: Sequence[Tensor]
    ) -> list[Trace]:
        """Make the traces. `gradients` holds the margins' gradient at each of `self.attended`."""
        # A GPU's batch has padding after each text, which is cut off as a part of its own.
        lengths = [len(tokens.ids) for tokens, _ in texts]
        spaces = zip(lengths, self._packing.lengths, strict=True)
        sizes = [size for length, space in spaces for size in (length, space - length)]

        def by_text(packed: Tensor) -> Sequence[Tensor]:
            # Copies, so that one long search does not keep its whole batch in memory.
            return torch.ops.aten.split_with_sizes_copy(packed, sizes)[::2]

        layers = [by_text(self._kept(depth, gradient)) for depth, gradient in enumerate(gradients)]
        pooled = [None] * len(texts) if self._pooled is None else by_text(self._pooled)
        is_causal = self._network.positions.is_causal
        return [
            Trace(tokens, clauses, kept_layers, is_causal, self._last_read(tokens), states)
            for (tokens, clauses), states, *kept_layers in zip(texts, pooled, *layers, strict=True)
        ]

    def _kept(self, depth: int, gradient: Tensor) -> Tensor:
        """(tokens, heads, width) -> (tokens, heads, 4 * width + 2)"""
        projected = self._projected[depth]
        queries, keys, values = projected.unbind(1)
        baselines = (gradient * self.attended[depth]).sum(-1, keepdim=True)
        log_sums = self._packing.log_sums(depth, projected)
        scaled = queries * queries.shape[-1] ** -0.5
        return torch.cat(KeptLayer(scaled, keys, values, gradient, log_sums, baselines), -1)

    def _last_read(self, tokens: Tokens) -> int | None:
        if self._network.pooling != "last":
            return None
        pad = self._network.network.config.pad_token_id
        return max((at for at, piece in enumerate(tokens.ids) if piece != pad), default=0)
