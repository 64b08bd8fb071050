"""A candidate's margin from a few tokens' work. docs/attacks.md gives the method in words.

One pass forward and back over the current text leaves a `Trace`. For a candidate, only its new
pieces and the positions that the head reads go through the layers, and they attend to the kept
keys and values of the rest. Their effect on the other tokens' attention is added to first order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from subvert.models.layered import Attend, LayeredNetwork, Packing
from subvert.models.subwords import Subwords, Tokens
from subvert.tasks.goal import ALWAYS, Clauses

_LARGEST_EXPONENT, _LEAST_ATTENTION = 30.0, 1e-3  # keep a ratio of attention weights finite


class Splice(NamedTuple):
    """Write `pieces` over the positions `start` to `end` of the traced text."""

    start: int
    end: int
    pieces: Sequence[int]


class KeptLayer(NamedTuple):
    queries: Tensor  # (heads, length, width), scaled as in attention
    keys: Tensor  # (heads, length, width)
    values: Tensor  # (heads, length, width)
    gradients: Tensor  # (heads, length, width): of the margin, at attention's output
    log_sums: Tensor  # (heads, length, 1): of each query's attention weights
    pulls: Tensor  # (heads, length, 1): each gradient times its own output


@dataclass(frozen=True)
class Trace:
    tokens: Tokens
    clauses: Clauses
    layers: Sequence[KeptLayer]

    def widened(self, splice: Splice, reach: int) -> Splice:
        """The same change, with so many tokens on each side computed too."""
        ids, (start, end, pieces) = self.tokens.ids, splice
        left, right = max(min(1, start), start - reach), max(end, min(len(ids) - 1, end + reach))
        return Splice(left, right, [*ids[left:start], *pieces, *ids[end:right]])


class Recorder:
    """Looks on at one batch's attention, and makes each text's trace from its gradients."""

    def __init__(self) -> None:
        self._projected: list[Tensor] = []
        self.attended: list[Tensor] = []

    def watch(self, packing: Packing) -> Attend:
        def attend(depth: int, projected: Tensor) -> Tensor:
            self._projected.append(projected.detach())
            self.attended.append(packing.attend(depth, projected))
            return self.attended[-1]

        self._starts = packing.starts
        return attend

    @torch.no_grad()
    def trace(
        self, row: int, tokens: Tokens, clauses: Clauses, gradients: Sequence[Tensor]
    ) -> Trace:
        own, layers = slice(self._starts[row], self._starts[row] + len(tokens.ids)), []
        for projected, attended, gradient in zip(
            self._projected, self.attended, gradients, strict=True
        ):
            # Copies, so that one long search does not keep its whole batch in memory.
            queries, keys, values = (
                projected[own].permute(1, 2, 0, 3).clone(memory_format=torch.contiguous_format)
            )
            queries *= queries.shape[-1] ** -0.5
            log_sums = (queries @ keys.mT).logsumexp(-1, keepdim=True)
            slopes = gradient[own].transpose(0, 1).clone(memory_format=torch.contiguous_format)
            pulls = (slopes * attended[own].transpose(0, 1)).sum(-1, keepdim=True)
            layers.append(KeptLayer(queries, keys, values, slopes, log_sums, pulls))
        return Trace(tokens, clauses, layers)


class Splices:
    """Some splices of one traced text, as the rows that must go through the layers."""

    def __init__(self, trace: Trace, splices: Sequence[Splice]) -> None:
        ids, types, length = trace.tokens.ids, trace.tokens.type_ids, len(trace.tokens.ids)
        self.trace = trace
        read = sorted({p for pair in trace.clauses.positions for p in pair} - {ALWAYS}) or [0]
        rows: list[tuple[int, int, int, int]] = []  # the candidate, its piece, type and position
        self.reads: list[int] = []  # for each candidate, the rows that the head reads
        self.hidden = np.zeros((len(splices), length), bool)  # kept tokens that it does without
        for number, (start, end, pieces) in enumerate(splices):
            first, last = len(rows), min(max(start, end - 1), length - 1)
            rows += [
                (number, piece, types[min(at, last)], at) for at, piece in enumerate(pieces, start)
            ]
            self.hidden[number, start:end] = True
            for position in read:
                if pieces and start <= position < end:
                    # A token after the change has moved, and still lies as far from the end.
                    moved = ids[position:end] == pieces[position - end :] and position > start
                    step = len(pieces) + position - end if moved else position - start
                    self.reads.append(first + min(step, len(pieces) - 1))
                    continue
                kept = min(end, length - 1) if start <= position < end else position
                self.hidden[number, kept] = True
                self.reads.append(len(rows))
                rows.append((number, ids[kept], types[kept], kept))
        self.rows = np.array(rows).T  # (4, rows)
        places = {position: place for place, position in enumerate(read)}
        pairs = [(places.get(a, ALWAYS), places.get(b, ALWAYS)) for a, b in trace.clauses.positions]
        self.clauses = trace.clauses._replace(positions=pairs)

    def __len__(self) -> int:
        """Its share of a batch. The trace counts too, which bounds those alive at once."""
        return self.rows.shape[1] + self.hidden.shape[1] // 4


class _LocalAttention:
    """For one set of candidates, on the device."""

    def __init__(self, candidates: Splices, like: Tensor) -> None:
        self._layers, hidden, owners = (
            candidates.trace.layers,
            candidates.hidden,
            candidates.rows[0],
        )
        visible = np.hstack([~hidden[owners], owners[:, None] == owners])  # (rows, length + rows)
        gone = np.flatnonzero(hidden.any(0))
        # (rows + gone, candidates): whose keys each candidate adds, and whose it takes away
        signs = np.vstack([owners[:, None] == np.arange(len(hidden)), -1.0 * hidden[:, gone].T])
        self._bias = like.new_tensor(np.where(visible, 0, -np.inf))
        self._signs, self._others = like.new_tensor(signs), like.new_tensor(~hidden.T)
        self._gone = torch.from_numpy(gone).to(like.device)
        self.effects = like.new_zeros(len(hidden))  # through the tokens that are not computed

    def __call__(self, depth: int, projected: Tensor) -> Tensor:
        kept = self._layers[depth]
        queries, keys, values = projected.permute(1, 2, 0, 3)  # each (heads, rows, width)
        if depth + 1 < len(self._layers):  # in the last, only the computed rows reach the head
            self._add_effects(kept, keys, values)
        keys, values = torch.cat([kept.keys, keys], 1), torch.cat([kept.values, values], 1)
        attended = scaled_dot_product_attention(queries[None], keys[None], values[None], self._bias)
        return attended[0].transpose(0, 1)

    def _add_effects(self, kept: KeptLayer, keys: Tensor, values: Tensor) -> None:
        """Each other token's new attention output is exact, and is dotted with its gradient."""
        keys = torch.cat([keys, kept.keys[:, self._gone]], 1)
        values = torch.cat([values, kept.values[:, self._gone]], 1)
        # (heads, length, rows + gone), as shares of each query's old attention
        weights = (
            (kept.queries @ keys.mT)
            .sub_(kept.log_sums)
            .clamp_(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
            .exp_()
        )
        pulls = (kept.gradients @ values.mT).sub_(kept.pulls).mul_(weights)
        totals = (weights @ self._signs).add_(1).clamp_(min=_LEAST_ATTENTION)
        self.effects += ((pulls @ self._signs).div_(totals).sum(0) * self._others).sum(0)


class Estimator:
    def __init__(self, network: LayeredNetwork, first_position: int, subwords: Subwords) -> None:
        self._network, self._first, self._last = network, first_position, subwords.window - 1
        self._uses_types = subwords.uses_type_ids

    def share(self, candidates: Splices) -> float:
        """Their arithmetic, in full passes of the text."""
        rows, length = candidates.rows.shape[1], candidates.hidden.shape[1]
        products, width = self._network.blocks[0].products, self._network.network.config.hidden_size
        # A row also attends to the other rows, and is weighed by each kept token.
        a_row = products + 2 * width * (2 * length + rows)
        return rows * a_row / (length * (products + 2 * width * length))

    @torch.no_grad()
    def logits(self, batch: Sequence[Splices]) -> list[tuple[Tensor, Tensor]]:
        """For each: logits (candidates, read positions, labels), and effects (candidates,)."""
        like = batch[0].trace.layers[0].keys
        sizes = [each.rows.shape[1] for each in batch]
        starts = np.cumsum([0, *sizes[:-1]])
        wanted = np.concatenate([s + np.array(c.reads) for s, c in zip(starts, batch, strict=True)])
        _, ids, types, positions = torch.from_numpy(np.hstack([c.rows for c in batch])).to(
            like.device
        )[:, None]
        positions, types = positions.clamp(max=self._last) + self._first, types * self._uses_types
        states = self._network.embed(input_ids=ids, token_type_ids=types, position_ids=positions)[0]
        attentions = [_LocalAttention(each, like) for each in batch]

        def attend(depth: int, projected: Tensor) -> Tensor:
            parts = zip(attentions, projected.split(sizes), strict=True)
            return torch.cat([attention(depth, part) for attention, part in parts])

        (states,) = self._network.run(states, attend, torch.from_numpy(wanted).to(like.device))
        logits = self._network.read(states).split([len(each.reads) for each in batch])
        return [
            (own.unflatten(0, (len(attention.effects), -1)), attention.effects)
            for own, attention in zip(logits, attentions, strict=True)
        ]
