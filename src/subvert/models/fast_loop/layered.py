"""Run a network's weights through our own loop over its layers, for a search's passes.

It reads no padding on a CPU, makes queries, keys and values in one product, and finishes the last
layer only where the head reads it. Only the products take the search's precision: sums, norms and
attention stay in float32. No verdict rests on it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from subvert.models.families import Layers
from subvert.models.fast_loop.positions import UNSEEN, Bias, Positions
from subvert.models.hardware.linear import FrozenLinear, pad_rows
from subvert.models.inputs.padding import Batch

# From a layer's index and (tokens, 3, heads, width) to (tokens, heads, width).
Attend = Callable[[int, Tensor], Tensor]
_GELUS = {"GELUActivation": "none", "NewGELUActivation": "tanh"}
_QUERIES_AT_ONCE = 512  # so that a long text's attention is never held whole


class Output(NamedTuple):
    logits: Tensor
    hidden_states: Sequence[Tensor] = ()  # of the embeddings and each layer: (batch, length, width)


class Block:
    """One transformer layer, in two halves: before attention and after it."""

    def __init__(self, block: Any, layers: Layers, heads: int, dtype: torch.dtype) -> None:
        qkv, output, (self._norm,), up, (self._activation,), down, (self._last_norm,) = (
            [attrgetter(name)(block) for name in part.split("+")] for part in layers.parts.split()
        )
        self._head_norms = [attrgetter(name)(block) for name in layers.head_norms.split()]
        self._dtype, self._gelu = dtype, _GELUS.get(type(self._activation).__name__)
        self._heads, self._norms_first = heads, bool(layers.last_norm)
        products = [_joined(same, dtype) for same in (qkv, output, up, down)]
        self._qkv, self._output, self._up, self._down = products
        self._is_gated = len(self._up.weight) > self._down.weight.shape[1]
        self.width = self._output.weight.shape[1]  # of the queries, over all heads
        self.products = sum(each.weight.numel() for each in products)  # multiplications per token

    def project(self, states: Tensor) -> Tensor:
        """Make queries, keys and values: (tokens, width) -> (tokens, 3, heads, head width)."""
        read = self._norm(states) if self._norms_first else states
        joined = self._qkv(read.to(self._dtype)).to(states.dtype)
        joined = joined.unflatten(1, (-1, self.width // self._heads))
        kv_heads = (joined.shape[1] - self._heads) // 2  # fewer under grouped-query attention
        if kv_heads == self._heads and not self._head_norms:
            return joined.unflatten(1, (3, -1))
        qkv = list(joined.split([self._heads, kv_heads, kv_heads], 1))
        for index, norm in enumerate(self._head_norms):
            qkv[index] = norm(qkv[index])
        return torch.stack([x.repeat_interleave(self._heads // x.shape[1], 1) for x in qkv], 1)

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        """Run all that follows attention. Both arguments and the result are (tokens, width)."""
        states = states + self._output(attended.to(self._dtype))
        if self._norms_first:
            return states + self._feed_forward(self._last_norm(states))
        states = self._norm(states)
        return self._last_norm(states + self._feed_forward(states))

    def _feed_forward(self, states: Tensor) -> Tensor:
        low = states.to(self._dtype)
        if self._is_gated:
            # Without these copies, a row's rounding would depend on its place in the batch.
            gate, wide = (half.contiguous() for half in self._up(low).chunk(2, -1))
            return self._down(self._activation(gate) * wide)
        if self._gelu:
            return self._down(self._up.then_gelu(low, self._gelu))
        return self._down(self._activation(self._up(low)))


def _joined(modules: Sequence[Any], dtype: torch.dtype) -> FrozenLinear:
    """Fuse linear layers, with their outputs side by side. GPT-2's weights are transposed."""

    def join(tensors: list[Tensor]) -> Tensor:
        return (torch.cat(tensors) if len(tensors) > 1 else tensors[0]).to(dtype)

    weight = join([m.weight if isinstance(m, torch.nn.Linear) else m.weight.T for m in modules])
    return FrozenLinear(
        weight, None if modules[0].bias is None else join([m.bias for m in modules])
    )


class Packing:
    """Lays a batch's tokens end to end. A GPU keeps the padding, which is cheaper than kernels."""

    def __init__(self, batch: Batch, positions: Positions, like: Tensor) -> None:
        self.bias: Callable[[int], Bias] = cache(lambda length: positions.text_bias(length, like))
        self._shape, self._rows, self._mask = batch.ids.shape, None, None
        count, length = self._shape
        self.lengths = batch.lengths if batch.ids.is_cpu else [length] * count
        if batch.has_padding and batch.ids.is_cpu:
            self._rows = batch.mask.flatten().nonzero()[:, 0]
        elif batch.has_padding:
            self._mask = batch.mask[:, None, None].bool()
        self.starts = [0, *accumulate(self.lengths)][:-1]
        self._real = batch.mask
        evenly = torch.arange(count, device=batch.ids.device) * length
        self.firsts = evenly if self._rows is None else torch.tensor(self.starts)

    def pack(self, padded: Tensor) -> Tensor:
        """(batch, length, width) -> (tokens, width)"""
        flat = padded.flatten(0, 1)
        return flat if self._rows is None else flat.index_select(0, self._rows)

    def positions(self) -> Tensor:
        """Give each token's position in its text: (tokens,)."""
        positions = torch.arange(self._shape[1], device=self._real.device)
        return self.pack(positions.expand(self._shape))

    def means(self, flat: Tensor) -> Tensor:
        """Average each text's tokens: (tokens, width) -> (batch, width)."""
        if flat.is_cpu:
            return torch.stack([text.mean(0) for text in flat.split(list(self.lengths))])
        return (self.unpack(flat) * self._real[..., None]).sum(1) / self._real.sum(1, keepdim=True)

    def unpack(self, flat: Tensor) -> Tensor:
        if self._rows is not None:
            flat = flat.new_zeros(self._shape.numel(), flat.shape[1]).index_copy(
                0, self._rows, flat
            )
        return flat.unflatten(0, self._shape)

    def attend(self, depth: int, projected: Tensor) -> Tensor:
        """(tokens, 3, heads, width) -> (tokens, heads, width)"""
        return self._by_text(scaled_dot_product_attention, depth, projected)

    def log_sums(self, depth: int, projected: Tensor) -> Tensor:
        """Give softmax's log denominator: (tokens, 3, heads, width) -> (tokens, heads, 1)."""
        return self._by_text(_log_sums, depth, projected)

    def _by_text(self, attention: Callable[..., Tensor], depth: int, projected: Tensor) -> Tensor:
        """Run each text by itself, so that its answer is the same in any batch."""
        runs = [(len(list(same)), length) for length, same in groupby(self.lengths)]
        outputs = []
        for run, part in zip(runs, projected.split([a * b for a, b in runs]), strict=True):
            qkv = part.unflatten(0, run).permute(2, 0, 3, 1, 4)  # (3, texts, heads, length, width)
            mask = self._mask
            if (bias := self.bias(run[1])(depth)) is not None:
                mask = bias[None] if mask is None else bias.masked_fill(~mask, UNSEEN)
            outputs.append(attention(*qkv.unbind(), mask).transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _log_sums(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """Take attention's arguments, and give (texts, heads, length, 1)."""
    if mask is not None and mask.dtype == torch.bool:
        mask = (~mask * UNSEEN).expand(-1, -1, keys.shape[2], -1)
    sums = []
    for start in range(0, queries.shape[2], _QUERIES_AT_ONCE):
        some = slice(start, start + _QUERIES_AT_ONCE)
        scores = queries[:, :, some] @ keys.mT * queries.shape[-1] ** -0.5
        sums.append((scores if mask is None else scores + mask[:, :, some]).logsumexp(-1, True))
    return torch.cat(sums, 2)


class Watcher(Protocol):
    """Observes one pass, as a trace's recorder does."""

    def watch(self, packing: Packing) -> Attend: ...

    def keep(self, states: Tensor) -> None:
        """Receive the last states (tokens, width), if the head takes their mean."""


class LayeredNetwork:
    def __init__(self, network: Any, layers: Layers, per_token: bool, dtype: torch.dtype) -> None:
        self.network, self._layers, self._dtype = network, layers, dtype
        self.read_weights()
        self.pooling = None if per_token else layers.pooling(network.config)
        modules = dict(network.base_model.named_modules())
        self._widen = modules.get(layers.widen) if layers.widen else None
        self._last_norm = modules[layers.last_norm] if layers.last_norm else None

    def read_weights(self) -> None:
        """Build the blocks. They hold copies, so call this again when the weights change."""
        base, heads = self.network.base_model, self.network.config.num_attention_heads
        block_of = cache(lambda block: Block(block, self._layers, heads, self._dtype))
        self.blocks = [block_of(block) for block in self._layers.blocks(base)]  # ALBERT reuses one
        self.positions = Positions(base, self._layers, len(self.blocks))

    def embed(self, **inputs: Any) -> Tensor:
        """Embed the inputs as the library does: (batch, length, width)."""
        inputs.pop("attention_mask", None)
        states = self._layers.embed(self.network.base_model, {"input_ids": None, **inputs})
        return self._widen(states) if self._widen else states

    def run(
        self,
        states: Tensor,
        positions: Callable[[], Tensor],
        attend: Attend,
        wanted: Tensor | None,
        shift: Tensor | None = None,
    ) -> list[Tensor]:
        """Return each layer's output, (tokens, width). The last holds only the `wanted` rows.

        `shift` is added to what the first attention reads, and not to the residual stream.
        """
        count, outputs = len(states), list[Tensor]()
        rotate = self.positions.rotation(positions()) if self.positions.is_rotary else None
        states = pad_rows(states)  # once, and not for each product
        for depth, block in enumerate(self.blocks):
            read = states if depth or shift is None else states + pad_rows(shift)
            projected = block.project(read)[:count]
            if rotate:
                rotated = rotate(depth, projected[:, :2].movedim(0, 2)).movedim(2, 0)
                projected = torch.cat([rotated, projected[:, 2:]], 1)
            attended = attend(depth, projected).flatten(1)
            if wanted is not None and depth == len(self.blocks) - 1:
                states, attended, count = states[wanted], attended[wanted], len(wanted)
            states = block.finish(pad_rows(states), pad_rows(attended))
            outputs = [*outputs, states[:count]] if states.requires_grad else [states[:count]]
        return [*outputs[:-1], self._last_norm(outputs[-1])] if self._last_norm else outputs

    def read(self, states: Tensor) -> Tensor:
        """Apply the head: (tokens or texts, width) -> (tokens or texts, labels)."""
        if self.pooling is None:
            return self._layers.tag(self.network, states)
        return self._layers.classify(self.network, states[:, None])

    def last_positions(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Find what a decoder's head reads, the last token that is not padding: (batch,)."""
        pad = self.network.config.pad_token_id
        real = mask if pad is None else mask * (ids != pad)
        return (real * torch.arange(ids.shape[1], device=ids.device)).argmax(1)

    def __call__(
        self,
        batch: Batch,
        embeddings: Tensor | None = None,
        output_hidden_states: bool | list[int] = False,
        watcher: Watcher | None = None,
        into_attention: Tensor | None = None,
    ) -> Output:
        """Run a batch. The inner layers' hidden states are kept only under a gradient.

        If `output_hidden_states` lists some layers, the states end at the deepest of those.
        """
        embedded = self.embed(**batch.inputs(embeddings))
        packing = Packing(batch, self.positions, embedded)
        wanted = output_hidden_states
        depth = max(wanted) if isinstance(wanted, list) else wanted * len(self.blocks)
        whole = self.pooling in (None, "mean") or depth == len(self.blocks)
        shift = None if into_attention is None else packing.pack(into_attention)
        pooled = packing.firsts
        if self.pooling == "last":
            pooled = pooled + self.last_positions(batch.ids, batch.mask)
        attend = watcher.watch(packing) if watcher else packing.attend
        *states, last = self.run(
            packing.pack(embedded), packing.positions, attend, None if whole else pooled, shift
        )
        hidden = [embedded, *map(packing.unpack, [*states, last][:depth])] if depth else ()
        if self.pooling is None:
            return Output(packing.unpack(self.read(last)), hidden)
        if self.pooling != "mean":
            return Output(self.read(last[pooled] if whole else last), hidden)
        if watcher:
            watcher.keep(last)
        return Output(self.read(packing.means(last)), hidden)
