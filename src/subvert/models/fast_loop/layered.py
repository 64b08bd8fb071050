"""A network's own weights, run by our own loop over its layers, for a search's passes.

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
from subvert.models.hardware.linear import FrozenLinear, in_whole_steps
from subvert.models.inputs.padding import Batch

Attend = Callable[
    [int, Tensor], Tensor
]  # a layer's index, (tokens, 3, heads, width) -> (tokens, ...)
_GELUS = {"GELUActivation": "none", "NewGELUActivation": "tanh"}
_QUERIES_AT_ONCE = 512  # so that a long text's attention is never held whole


class Output(NamedTuple):
    logits: Tensor
    hidden_states: Sequence[Tensor] = ()  # of the embeddings and each layer: (batch, length, width)


class Block:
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
        self.width = self._output.weight.shape[1]  # of all heads' queries
        self.products = sum(product.weight.numel() for product in products)  # for a token

    def project(self, states: Tensor) -> Tensor:
        """(tokens, width) -> (tokens, 3, heads, width of a head)"""
        read = self._norm(states) if self._norms_first else states
        found = self._qkv(read.to(self._dtype)).to(states.dtype)
        found = found.unflatten(1, (-1, self.width // self._heads))
        shared = (found.shape[1] - self._heads) // 2  # heads of keys, which may each serve several
        if shared == self._heads and not self._head_norms:
            return found.unflatten(1, (3, -1))
        qkv = list(found.split([self._heads, shared, shared], 1))
        for index, norm in enumerate(self._head_norms):
            qkv[index] = norm(qkv[index])
        return torch.stack([x.repeat_interleave(self._heads // x.shape[1], 1) for x in qkv], 1)

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        """All that follows attention. Both are (tokens, width)."""
        states = states + self._output(attended.to(self._dtype))
        if self._norms_first:
            return states + self._feed_forward(self._last_norm(states))
        states = self._norm(states)
        return self._last_norm(states + self._feed_forward(states))

    def _feed_forward(self, states: Tensor) -> Tensor:
        low = states.to(self._dtype)
        if self._is_gated:
            # Copies, or a vector's last lanes would round by its place in the batch.
            gate, wide = (half.contiguous() for half in self._up(low).chunk(2, -1))
            return self._down(self._activation(gate) * wide)
        if self._gelu:
            return self._down(self._up.then_gelu(low, self._gelu))
        return self._down(self._activation(self._up(low)))


def _joined(modules: Sequence[Any], dtype: torch.dtype) -> FrozenLinear:
    """Their outputs side by side. GPT-2 keeps its weights transposed."""

    def join(tensors: list[Tensor]) -> Tensor:
        return (torch.cat(tensors) if len(tensors) > 1 else tensors[0]).to(dtype)

    weight = join([m.weight if isinstance(m, torch.nn.Linear) else m.weight.T for m in modules])
    return FrozenLinear(
        weight, None if modules[0].bias is None else join([m.bias for m in modules])
    )


class Packing:
    """A batch's tokens end to end. A GPU keeps the padding, which costs less than more kernels."""

    def __init__(self, batch: Batch, positions: Positions, like: Tensor) -> None:
        self.bias: Callable[[int], Bias] = cache(lambda length: positions.own_bias(length, like))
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

    def places(self) -> Tensor:
        """(tokens,): each one's place in its text."""
        places = torch.arange(self._shape[1], device=self._real.device)
        return self.pack(places.expand(self._shape))

    def means(self, flat: Tensor) -> Tensor:
        """(tokens, width) -> (batch, width)"""
        if flat.is_cpu:
            return torch.stack([own.mean(0) for own in flat.split(list(self.lengths))])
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
        """(tokens, 3, heads, width) -> (tokens, heads, 1): the log of softmax's denominator."""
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
    found = []
    for start in range(0, queries.shape[2], _QUERIES_AT_ONCE):
        some = slice(start, start + _QUERIES_AT_ONCE)
        scores = queries[:, :, some] @ keys.mT * queries.shape[-1] ** -0.5
        found.append((scores if mask is None else scores + mask[:, :, some]).logsumexp(-1, True))
    return torch.cat(found, 2)


class Watcher(Protocol):
    """Looks on at one pass."""

    def watch(self, packing: Packing) -> Attend: ...

    def keep(self, states: Tensor) -> None:
        """Gets those that the head pools, if it takes their mean: (tokens, width)."""


class LayeredNetwork:
    def __init__(self, network: Any, layers: Layers, per_token: bool, dtype: torch.dtype) -> None:
        self.network, self._layers, self._dtype = network, layers, dtype
        self.read_weights()
        self.pooling = None if per_token else layers.pooling(network.config)
        modules = dict(network.base_model.named_modules())
        self._widen = modules.get(layers.widen) if layers.widen else None
        self._last_norm = modules[layers.last_norm] if layers.last_norm else None

    def read_weights(self) -> None:
        """The blocks hold copies, which a change to the network's weights leaves behind."""
        base, heads = self.network.base_model, self.network.config.num_attention_heads
        block_of = cache(lambda block: Block(block, self._layers, heads, self._dtype))
        self.blocks = [block_of(block) for block in self._layers.blocks(base)]  # ALBERT's repeat
        self.positions = Positions(base, self._layers, len(self.blocks))

    def embed(self, **inputs: Any) -> Tensor:
        """As the library does it: (batch, length, width)."""
        inputs.pop("attention_mask", None)
        states = self._layers.embed(self.network.base_model, {"input_ids": None, **inputs})
        return self._widen(states) if self._widen else states

    def run(
        self,
        states: Tensor,
        places: Callable[[], Tensor],
        attend: Attend,
        wanted: Tensor | None,
        shift: Tensor | None = None,
    ) -> list[Tensor]:
        """The states after each layer, each (tokens, width). The last holds only `wanted` rows.

        `shift` is added to what the first attention reads, and not to the residual stream.
        """
        count, found = len(states), list[Tensor]()
        turn = self.positions.turner(places()) if self.positions.turns else None
        states = in_whole_steps(states)  # once, and not for each product
        for depth, block in enumerate(self.blocks):
            read = states if depth or shift is None else states + in_whole_steps(shift)
            projected = block.project(read)[:count]
            if turn:
                turned = turn(depth, projected[:, :2].movedim(0, 2)).movedim(2, 0)
                projected = torch.cat([turned, projected[:, 2:]], 1)
            attended = attend(depth, projected).flatten(1)
            if wanted is not None and depth == len(self.blocks) - 1:
                states, attended, count = states[wanted], attended[wanted], len(wanted)
            states = block.finish(in_whole_steps(states), in_whole_steps(attended))
            found = [*found, states[:count]] if states.requires_grad else [states[:count]]
        return [*found[:-1], self._last_norm(found[-1])] if self._last_norm else found

    def read(self, states: Tensor) -> Tensor:
        """The head: (tokens or texts, width) -> (tokens or texts, labels)"""
        if self.pooling is None:
            return self._layers.tag(self.network, states)
        return self._layers.classify(self.network, states[:, None])

    def last_places(self, ids: Tensor, mask: Tensor) -> Tensor:
        """(batch, length) twice -> (batch,). A decoder's head passes over its padding token."""
        pad = self.network.config.pad_token_id
        real = mask if pad is None else mask * (ids != pad)
        return (real * torch.arange(ids.shape[1], device=ids.device)).argmax(1)

    def __call__(
        self,
        batch: Batch,
        embeddings: Tensor | None = None,
        output_hidden_states: bool = False,
        watcher: Watcher | None = None,
        into_attention: Tensor | None = None,
    ) -> Output:
        """Hidden states are only kept under a gradient."""
        embedded = self.embed(**batch.inputs(embeddings))
        packing = Packing(batch, self.positions, embedded)
        whole = self.pooling in (None, "mean") or output_hidden_states
        shift = None if into_attention is None else packing.pack(into_attention)
        pooled = packing.firsts
        if self.pooling == "last":
            pooled = pooled + self.last_places(batch.ids, batch.mask)
        attend = watcher.watch(packing) if watcher else packing.attend
        *states, last = self.run(
            packing.pack(embedded), packing.places, attend, None if whole else pooled, shift
        )
        hidden = [embedded, *map(packing.unpack, [*states, last])] if output_hidden_states else ()
        if self.pooling is None:
            return Output(packing.unpack(self.read(last)), hidden)
        if self.pooling != "mean":
            return Output(self.read(last[pooled] if whole else last), hidden)
        if watcher:
            watcher.keep(last)
        return Output(self.read(packing.means(last)), hidden)
