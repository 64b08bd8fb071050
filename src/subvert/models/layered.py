"""A network's own weights, run by our own loop over its layers, for a search's passes.

It reads no padding on a CPU, makes queries, keys and values in one product, and finishes the last
layer only where the head reads it. Only the products take the search's precision: sums, norms and
attention stay in float32. No verdict rests on it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from subvert.models.families import Layers
from subvert.models.linear import FrozenLinear, in_whole_steps
from subvert.models.padding import Batch

Attend = Callable[
    [int, Tensor], Tensor
]  # a layer's index, (tokens, 3, heads, width) -> (tokens, ...)
_GELUS = {"GELUActivation": "none", "NewGELUActivation": "tanh"}


class Output(NamedTuple):
    logits: Tensor
    hidden_states: Sequence[Tensor] = ()  # of the embeddings and each layer: (batch, length, width)


class Block:
    def __init__(self, block: Any, parts: str, dtype: torch.dtype) -> None:
        *qkv, output, self._norm, up, self._activation, down, self._last_norm = attrgetter(
            *parts.split()
        )(block)
        self._dtype, self._gelu = dtype, _GELUS.get(type(self._activation).__name__)
        self._qkv, self._output, self._up, self._down = (
            FrozenLinear(
                _joined([m.weight for m in same], dtype), _joined([m.bias for m in same], dtype)
            )
            for same in (qkv, [output], [up], [down])
        )
        self.products = sum(module.weight.numel() for module in (*qkv, output, up, down))  # a token

    def project(self, states: Tensor) -> Tensor:
        """(tokens, width) -> (tokens, 3 x width)"""
        return self._qkv(states.to(self._dtype)).to(states.dtype)

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        """All that follows attention. Both are (tokens, width)."""
        states = self._norm(states + self._output(attended.to(self._dtype)))
        low = states.to(self._dtype)
        wide = (
            self._up.then_gelu(low, self._gelu) if self._gelu else self._activation(self._up(low))
        )
        return self._last_norm(states + self._down(wide))


def _joined(tensors: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    return (torch.cat(list(tensors)) if len(tensors) > 1 else tensors[0]).to(dtype)


class Packing:
    """A batch's tokens end to end. A GPU keeps the padding, which costs less than more kernels."""

    def __init__(self, batch: Batch) -> None:
        self._shape, self._rows, self._mask = batch.ids.shape, None, None
        count, length = self._shape
        self.lengths = batch.lengths if batch.ids.is_cpu else [length] * count
        if batch.has_padding and batch.ids.is_cpu:
            self._rows = batch.mask.flatten().nonzero()[:, 0]
        elif batch.has_padding:
            self._mask = batch.mask[:, None, None].bool()
        self.starts = [0, *accumulate(self.lengths)][:-1]
        evenly = torch.arange(count, device=batch.ids.device) * length
        self.firsts = evenly if self._rows is None else torch.tensor(self.starts)

    def pack(self, padded: Tensor) -> Tensor:
        """(batch, length, width) -> (tokens, width)"""
        flat = padded.flatten(0, 1)
        return flat if self._rows is None else flat.index_select(0, self._rows)

    def unpack(self, flat: Tensor) -> Tensor:
        if self._rows is not None:
            flat = flat.new_zeros(self._shape.numel(), flat.shape[1]).index_copy(
                0, self._rows, flat
            )
        return flat.unflatten(0, self._shape)

    def attend(self, depth: int, projected: Tensor) -> Tensor:
        """Each text by itself, so that its answer is the same in any batch."""
        runs = [(len(list(same)), length) for length, same in groupby(self.lengths)]
        outputs = []
        for run, part in zip(runs, projected.split([a * b for a, b in runs]), strict=True):
            qkv = part.unflatten(0, run).permute(2, 0, 3, 1, 4)  # (3, texts, heads, length, width)
            queries, keys, values = qkv.unbind()
            attended = scaled_dot_product_attention(queries, keys, values, self._mask)
            outputs.append(attended.transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


class LayeredNetwork:
    def __init__(self, network: Any, layers: Layers, per_token: bool, dtype: torch.dtype) -> None:
        self.network, self._layers, self._per_token = network, layers, per_token
        base = network.base_model
        block_of = cache(lambda block: Block(block, layers.parts, dtype))  # ALBERT's repeat
        self.blocks = [block_of(block) for block in layers.blocks(base)]
        self.heads = network.config.num_attention_heads
        self._widen = dict(base.named_modules()).get(layers.widen) if layers.widen else None

    def embed(self, **inputs: Any) -> Tensor:
        """As the library does it: (batch, length, width)."""
        inputs = {"input_ids": None, **inputs}
        inputs.pop("attention_mask", None)
        if not hasattr(self.network.base_model.embeddings, "token_type_embeddings"):
            inputs.pop("token_type_ids", None)
        states = self.network.base_model.embeddings(**inputs)
        return self._widen(states) if self._widen else states

    def run(
        self, states: Tensor, attend: Attend, wanted: Tensor | None, shift: Tensor | None = None
    ) -> list[Tensor]:
        """The states after each layer, each (tokens, width). The last holds only `wanted` rows.

        `shift` is added to what the first attention reads, and not to the residual stream.
        """
        count, found = len(states), list[Tensor]()
        states = in_whole_steps(states)  # once, and not for each product
        for depth, block in enumerate(self.blocks):
            read = states if depth or shift is None else states + in_whole_steps(shift)
            projected = block.project(read)[:count].view(count, 3, self.heads, -1)
            attended = attend(depth, projected).flatten(1)
            if wanted is not None and depth == len(self.blocks) - 1:
                states, attended, count = states[wanted], attended[wanted], len(wanted)
            states = block.finish(in_whole_steps(states), in_whole_steps(attended))
            found = [*found, states[:count]] if states.requires_grad else [states[:count]]
        return found

    def read(self, states: Tensor) -> Tensor:
        """The head: (tokens, width) -> (tokens, labels)"""
        if self._per_token:
            return self.network.classifier(states)
        return self._layers.classify(self.network, states[:, None])

    def __call__(
        self,
        batch: Batch,
        embeddings: Tensor | None = None,
        output_hidden_states: bool = False,
        watch: Callable[[Packing], Attend] = attrgetter("attend"),
        into_attention: Tensor | None = None,
    ) -> Output:
        """Hidden states are only kept under a gradient. `watch` may look on at the attention."""
        packing, embedded = Packing(batch), self.embed(**batch.inputs(embeddings))
        whole = self._per_token or output_hidden_states
        shift = None if into_attention is None else packing.pack(into_attention)
        wanted = None if whole else packing.firsts
        states = self.run(packing.pack(embedded), watch(packing), wanted, shift)
        hidden = [embedded, *map(packing.unpack, states)] if output_hidden_states else ()
        if self._per_token:
            return Output(packing.unpack(self.read(states[-1])), hidden)
        return Output(self.read(states[-1][packing.firsts] if whole else states[-1]), hidden)
