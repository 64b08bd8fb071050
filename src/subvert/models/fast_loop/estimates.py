"""Estimate a candidate's margin from a few tokens' work. docs/attacks.md gives the method.

One pass forward and back over the current text leaves a `Trace`. For a candidate, only its new
pieces and the positions that the head reads go through the layers, and they attend to the kept
keys and values of the rest. Their effect on the other tokens' attention is added to first order.

A batch is several groups of candidates. On a GPU they are padded to one shape, so that the number
of torch calls does not grow with the candidates or the texts. On a CPU padding costs more than
calls do, so attention runs on a few parts of the batch, each of groups with a similar shape.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from subvert.models.fast_loop.layered import LayeredNetwork
from subvert.models.fast_loop.positions import UNSEEN, Bias, Positions
from subvert.models.fast_loop.splices import NO_PIECE, Group, stacked
from subvert.models.fast_loop.traces import KeptLayer
from subvert.models.inputs.subwords import Subwords

_LARGEST_EXPONENT, _LEAST_ATTENTION = 30.0, 1e-3  # keep a ratio of attention weights finite
# Attention's work is counted in pairs of a slot and a kept token. Each slot also costs so many
# pairs whatever the text's length, and so do the torch calls of one more part.
_SLOT_COST, _PART_COST = 32, 1500


class Estimates(NamedTuple):
    """The result for one part of a batch. Both tensors are padded."""

    groups: Sequence[Group]
    logits: Tensor  # (groups, candidates, read positions, labels)
    effects: Tensor  # (groups, candidates): the first-order effects on the margin


class _Layout:
    """A batch of groups on the device. Its *tokens* are the slots that are in use, end to end."""

    def __init__(self, groups: Sequence[Group], device: torch.device) -> None:
        self.traces = list(dict.fromkeys(group.trace for group in groups))
        lengths = [len(trace.tokens.ids) for trace in self.traces]
        firsts = dict(zip(self.traces, np.cumsum([0, *lengths[:-1]]), strict=True))
        pieces = stacked([group.pieces for group in groups], NO_PIECE)
        in_use = pieces != NO_PIECE
        token_of = (in_use.cumsum() - 1).clip(0).reshape(in_use.shape)
        reads = stacked([group.reads for group in groups], 0)
        gone = stacked([np.flatnonzero(group.hidden.any(0)) for group in groups], -1)
        hidden = stacked([group.hidden for group in groups], True)
        drops = np.take_along_axis(hidden, gone[:, None], 2) & (gone[:, None] >= 0)
        sources = [firsts[group.trace] + np.arange(group.hidden.shape[1]) for group in groups]
        (
            self.in_use,  # (groups, candidates, slots)
            self.token_of,  # (groups, candidates, slots)
            self.positions,  # (groups, candidates, slots)
            self.slot_of,  # (tokens,): into the flattened slots
            self.pieces,  # (tokens,)
            self.types,  # (tokens,)
            self.reads,  # (groups, candidates, read positions): tokens
            self.sources,  # (groups, length): into the traces' tokens, end to end
            self.visible,  # (groups, candidates, length): the kept tokens that it attends to
            self.gone,  # (groups, gone): the kept positions that some candidate hides
            self.drops,  # (groups, candidates, gone): whether this candidate hides each
            self.ends,  # (groups, candidates)
            self.growths,  # (groups, candidates)
        ) = _uploaded(
            device,
            in_use,
            token_of,
            stacked([group.positions for group in groups], 0),
            np.flatnonzero(in_use),
            pieces[in_use],
            stacked([group.types for group in groups], 0)[in_use],
            np.take_along_axis(token_of, reads, 2),
            stacked(sources, 0),
            ~hidden,
            gone.clip(0),
            drops,
            stacked([group.ends for group in groups], 0),
            stacked([group.growths for group in groups], 0),
        )

    def of_tokens(self, by_slot: Tensor) -> Tensor:
        """(groups, candidates, slots or 1) -> (tokens,)"""
        return by_slot.expand(self.in_use.shape).flatten()[self.slot_of]

    def kept(self, by_trace: Sequence[Tensor]) -> Tensor:
        """For each trace, (its length, ...) -> (groups, length, ...)"""
        return _joined(by_trace)[self.sources]


def _uploaded(device: torch.device, *arrays: NDArray) -> list[Tensor]:
    """Send the arrays as integers in one transfer, since the host waits for each."""
    flat = np.concatenate([array.ravel() for array in arrays], dtype=np.int64)
    parts = torch.from_numpy(flat).to(device).split([prod(array.shape) for array in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]


class _LocalAttention:
    """Attention for the computed tokens, and the sum of their effects on all the others.

    Scores between slots and kept tokens are (groups, heads, candidates, slots, length).
    """

    def __init__(self, layout: _Layout, positions: Positions, like: Tensor) -> None:
        self._layout, first = layout, layout.traces[0]
        # In the last layer only the computed tokens reach the head, unless it pools them all.
        self._layers_with_effects = len(first.layers) - (first.pooled is None)
        self._visible = layout.visible[:, None].to(like.dtype)
        self._in_use = layout.in_use[:, None].to(like.dtype)
        self._drops = layout.drops[:, None].to(like.dtype)
        self._kept_mask = (1 - self._visible[:, :, :, None]) * UNSEEN
        self._slot_mask = (1 - self._in_use[:, :, :, None]) * UNSEEN
        self.effects = like.new_zeros(layout.ends.shape)  # (groups, candidates)

        # The kept tokens after a change have moved, by as many places as the text has grown.
        old = torch.arange(layout.sources.shape[1], device=like.device)
        moved = old >= layout.ends[..., None]  # (groups, candidates, length)
        new = old + layout.growths[..., None] * moved
        edited = layout.positions
        distances = new[:, :, None] - edited[..., None]  # (groups, candidates, slots, length)
        self._to_kept, self._from_kept, self._among, self._to_gone = (
            _bias(positions, each, like)
            for each in (
                distances,
                -distances,
                edited[:, :, None] - edited[..., None],
                layout.gone[..., None] - old,
            )
        )
        self._rotate_back, self._moved = None, moved[:, None, :, None]
        if positions.is_rotary:
            shifts = -layout.of_tokens(layout.growths[..., None])
            self._rotate_back = positions.rotation(shifts, scaled=False)

    def __call__(self, depth: int, projected: Tensor) -> Tensor:
        """(tokens, 3, heads, width) -> (tokens, heads, width)"""
        layout = self._layout
        joined = layout.kept([trace.layers[depth] for trace in layout.traces])
        kept = KeptLayer.split(joined.transpose(1, 2))  # each (groups, heads, length, width)
        queries, keys, values = self._by_slot(projected)
        to_kept = _products(queries, kept.keys)
        from_kept = _products(keys, kept.queries)
        # Rotating the new tokens back gives the same distances as moving the kept ones on.
        if self._rotate_back:
            rotated = self._rotate_back(depth, projected[:, :2].movedim(0, 2)).movedim(2, 0)
            rotated_queries, rotated_keys = self._by_slot(rotated)
            to_kept = _products(rotated_queries, kept.keys).where(self._moved, to_kept)
            from_kept = _products(rotated_keys, kept.queries).where(self._moved, from_kept)
        if depth < self._layers_with_effects:
            self._add_effects(depth, kept, from_kept, values)

        scale = queries.shape[-1] ** -0.5
        to_kept = _biased(to_kept.mul_(scale).add_(self._kept_mask), self._to_kept(depth))
        among = _biased((queries @ keys.mT).mul_(scale).add_(self._slot_mask), self._among(depth))
        weights = torch.cat([to_kept, among], -1).softmax(-1)
        on_kept, on_computed = weights.split([to_kept.shape[-1], among.shape[-1]], -1)
        attended = _products(on_kept, kept.values.mT).add_(on_computed @ values)
        return attended.movedim(1, 3).flatten(0, 2)[layout.slot_of]

    def _by_slot(self, vectors: Tensor) -> Sequence[Tensor]:
        """(tokens, n, heads, width) -> n of (groups, heads, candidates, slots, width)"""
        return vectors[self._layout.token_of].permute(3, 0, 4, 1, 2, 5).contiguous().unbind()

    def _add_effects(self, depth: int, kept: KeptLayer, scores: Tensor, values: Tensor) -> None:
        """Work out each other token's new attention output, and dot it with its gradient."""
        log_sums, baselines = kept.log_sums.mT, kept.baselines.mT  # (groups, heads, 1, length)

        def shares(scores: Tensor, bias: Tensor | None, log_sums: Tensor) -> Tensor:
            """Give attention weights as shares of each query's old total."""
            exponents = _biased(scores, bias).sub_(log_sums)
            return exponents.clamp_(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp_()

        added = shares(scores, self._from_kept(depth), log_sums[:, :, None])
        added *= self._in_use[..., None]
        added_effects = _products(values, kept.gradients).sub_(baselines[:, :, None]).mul_(added)

        gone = self._layout.gone[:, None, :, None]
        gone_keys, gone_values = (x.take_along_dim(gone, 2) for x in (kept.keys, kept.values))
        # (groups, heads, gone, length)
        lost = shares(gone_keys @ kept.queries.mT, self._to_gone(depth), log_sums)
        lost_effects = (gone_values @ kept.gradients.mT).sub_(baselines).mul_(lost)

        # (groups, heads, candidates, length)
        totals = added.sum(3).sub_(self._drops @ lost).add_(1).clamp_(min=_LEAST_ATTENTION)
        changes = added_effects.sum(3).sub_(self._drops @ lost_effects).div_(totals)
        self.effects += changes.mul_(self._visible).sum((1, 3))


def _products(by_slot: Tensor, kept: Tensor) -> Tensor:
    """(groups, heads, candidates, slots, n) and (groups, heads, m, n) -> (..., slots, m)"""
    return (by_slot.flatten(2, 3) @ kept.mT).unflatten(2, by_slot.shape[2:4])


def _bias(positions: Positions, distances: Tensor, like: Tensor) -> Bias:
    """(groups, ...) distances -> for each layer, (groups, heads or 1, ...) or None"""
    flat = positions.bias(distances.flatten(0, -2), like)

    def at_depth(depth: int) -> Tensor | None:
        bias = flat(depth)
        return None if bias is None else bias.unflatten(1, distances.shape[:-1]).transpose(0, 1)

    return at_depth


def _biased(scores: Tensor, bias: Tensor | None) -> Tensor:
    return scores if bias is None else scores.add_(bias)


class Estimator:
    def __init__(self, network: LayeredNetwork, first_position: int, subwords: Subwords) -> None:
        self._network, self._first, self._last = network, first_position, subwords.window - 1
        self._uses_types = subwords.uses_type_ids

    def share(self, group: Group) -> float:
        """Give the group's arithmetic, in full passes of its text."""
        length, slots = group.hidden.shape[1], group.pieces.shape[1]
        products, width = self._network.blocks[0].products, self._network.blocks[0].width
        # A token also attends to its candidate's other tokens, and is weighed by each kept one.
        a_token = products + 2 * width * (2 * length + slots)
        return group.tokens * a_token / (length * (products + 2 * width * length))

    @torch.no_grad()
    def estimate(self, groups: Sequence[Group]) -> list[Estimates]:
        """Pass all the groups' tokens through the layers together, and give each part's result."""
        network, like = self._network, groups[0].trace.layers[0]
        parts = _by_shape(groups) if like.is_cpu else [groups]
        layouts = [_Layout(part, like.device) for part in parts]
        attentions = [_LocalAttention(layout, network.positions, like) for layout in layouts]
        sizes = [len(layout.pieces) for layout in layouts]

        def attend(depth: int, projected: Tensor) -> Tensor:
            pairs = zip(attentions, _split(projected, sizes), strict=True)
            return _joined([attention(depth, tokens) for attention, tokens in pairs])

        positions = _joined([layout.of_tokens(layout.positions) for layout in layouts])
        pieces = _joined([layout.pieces for layout in layouts])
        types = _joined([layout.types for layout in layouts])
        inputs = {"token_type_ids": types[None]} if self._uses_types else {}
        position_ids = positions.clamp(max=self._last)[None] + self._first
        states = network.embed(input_ids=pieces[None], position_ids=position_ids, **inputs)
        if network.pooling == "mean":
            (states,) = network.run(states[0], lambda: positions, attend, None)
            read = _joined(list(map(_means, layouts, _split(states, sizes))))
        else:
            firsts = accumulate([0, *sizes[:-1]])
            wanted = [each.reads.flatten() + at for each, at in zip(layouts, firsts, strict=True)]
            (read,) = network.run(states[0], lambda: positions, attend, _joined(wanted))
        logits = _split(network.read(read), [layout.reads.numel() for layout in layouts])
        return [
            Estimates(part, rows.unflatten(0, layout.reads.shape), attention.effects)
            for part, rows, layout, attention in zip(
                parts, logits, layouts, attentions, strict=True
            )
        ]


def _by_shape(groups: Sequence[Group]) -> list[list[Group]]:
    """Divide the groups into parts that need little padding."""

    def padded_size(part: Sequence[Group]) -> int:
        shapes = ((*group.pieces.shape, group.hidden.shape[1] + _SLOT_COST) for group in part)
        return len(part) * prod(map(max, zip(*shapes, strict=True)))

    parts: list[list[Group]] = []
    for group in sorted(groups, key=lambda group: group.pieces.shape, reverse=True):
        added = [padded_size([*part, group]) - padded_size(part) for part in parts]
        if added and min(added) < padded_size([group]) + _PART_COST:
            parts[added.index(min(added))].append(group)
        else:
            parts.append([group])
    return parts


def _joined(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(parts)) if len(parts) > 1 else parts[0]


def _split(rows: Tensor, sizes: list[int]) -> Sequence[Tensor]:
    return rows.split(sizes) if len(sizes) > 1 else [rows]


def _means(layout: _Layout, states: Tensor) -> Tensor:
    """(tokens, width) -> (groups * candidates, width): pooled with the kept states."""
    kept = layout.kept([cast(Tensor, trace.pooled) for trace in layout.traces])
    visible, in_use = layout.visible.to(states.dtype), layout.in_use.to(states.dtype)
    sums = visible @ kept + (states[layout.token_of] * in_use[..., None]).sum(2)
    return (sums / (visible.sum(2) + in_use.sum(2)).clamp(min=1)[..., None]).flatten(0, 1)
