"""A candidate's margin from a few tokens' work. docs/attacks.md gives the method in words.

One pass forward and back over the current text leaves a `Trace`. For a candidate, only its new
pieces and the positions that the head reads go through the layers, and they attend to the kept
keys and values of the rest. Their effect on the other tokens' attention is added to first order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from subvert.models.layered import Attend, LayeredNetwork, Packing
from subvert.models.positions import UNSEEN, Bias, Positions
from subvert.models.subwords import Subwords, Tokens
from subvert.tasks.goal import ALWAYS, Clauses

_LARGEST_EXPONENT, _LEAST_ATTENTION = 30.0, 1e-3  # keep a ratio of attention weights finite
_QUERIES_AT_ONCE = 512  # so that a long text's attention is never held whole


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
    is_causal: bool = False
    last_read: int | None = None  # the position that a decoder's head reads
    pooled: Tensor | None = None  # (length, width): the states, if the head takes their mean

    def widened(self, splice: Splice, reach: int) -> Splice:
        """The same change, with so many tokens on each side computed too."""
        ids, (start, end, pieces) = self.tokens.ids, splice
        left, right = max(min(1, start), start - reach), end + reach
        if self.is_causal:  # those before it do not change
            left, right = start, end + 2 * reach
        right = max(end, min(len(ids) - 1, right))
        return Splice(left, right, [*ids[left:start], *pieces, *ids[end:right]])


class Recorder:
    """Looks on at one batch's attention, and makes each text's trace from its gradients."""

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
    def trace(
        self, row: int, tokens: Tokens, clauses: Clauses, gradients: Sequence[Tensor]
    ) -> Trace:
        start, length, network = self._packing.starts[row], len(tokens.ids), self._network
        own, layers, bias = slice(start, start + length), [], self._packing.bias(length)
        for depth, (projected, attended, gradient) in enumerate(
            zip(self._projected, self.attended, gradients, strict=True)
        ):
            # Copies, so that one long search does not keep its whole batch in memory.
            queries, keys, values = (
                projected[own].permute(1, 2, 0, 3).clone(memory_format=torch.contiguous_format)
            )
            queries *= queries.shape[-1] ** -0.5
            log_sums = _log_sums(queries, keys, bias(depth))
            slopes = gradient[own].transpose(0, 1).clone(memory_format=torch.contiguous_format)
            pulls = (slopes * attended[own].transpose(0, 1)).sum(-1, keepdim=True)
            layers.append(KeptLayer(queries, keys, values, slopes, log_sums, pulls))
        last = None
        if network.pooling == "last":
            ids = torch.tensor([tokens.ids])
            last = int(network.last_places(ids, torch.ones_like(ids)))
        pooled = None if self._pooled is None else self._pooled[own].clone()
        return Trace(tokens, clauses, layers, network.positions.is_causal, last, pooled)


def _log_sums(queries: Tensor, keys: Tensor, bias: Tensor | None) -> Tensor:
    """(heads, length, width) twice -> (heads, length, 1)"""
    found = []
    for start in range(0, queries.shape[1], _QUERIES_AT_ONCE):
        some = slice(start, start + _QUERIES_AT_ONCE)
        scores = queries[:, some] @ keys.mT
        found.append((scores if bias is None else scores + bias[:, some]).logsumexp(-1, True))
    return torch.cat(found, 1)


class Splices:
    """Some splices of one traced text, as the rows that must go through the layers."""

    def __init__(self, trace: Trace, splices: Sequence[Splice]) -> None:
        ids, types, length = trace.tokens.ids, trace.tokens.type_ids, len(trace.tokens.ids)
        self.trace = trace
        read = sorted({p for pair in trace.clauses.positions for p in pair} - {ALWAYS}) or [0]
        # The candidate, its piece and type, and its position in the traced text and in its own
        rows: list[tuple[int, int, int, int, int]] = []
        self.reads: list[int] = []  # for each candidate, the rows that the head reads
        self.hidden = np.zeros((len(splices), length), bool)  # kept tokens that it does without
        self.ends = np.array([splice.end for splice in splices])
        self.growths = np.array([len(pieces) - (end - start) for start, end, pieces in splices])
        for number, (start, end, pieces) in enumerate(splices):
            first, last = len(rows), min(max(start, end - 1), length - 1)
            rows += [
                (number, piece, types[min(at, last)], at, at)
                for at, piece in enumerate(pieces, start)
            ]
            self.hidden[number, start:end] = True
            wanted = read
            if trace.pooled is not None:  # it reads every row, and needs one
                wanted = [] if pieces else [start]
            elif trace.last_read is not None and trace.last_read >= end:
                wanted = [trace.last_read]
            elif trace.last_read is not None:  # the text now ends with the change
                self.reads += [len(rows) - 1] * bool(pieces)
                wanted = [] if pieces else [max(0, start - 1)]
            for position in wanted:
                if pieces and start <= position < end:
                    # A token after the change has moved, and still lies as far from the end.
                    moved = ids[position:end] == pieces[position - end :] and position > start
                    step = len(pieces) + position - end if moved else position - start
                    self.reads.append(first + min(step, len(pieces) - 1))
                    continue
                kept = min(end if start <= position < end else position, length - 1)
                self.hidden[number, kept] = True
                self.reads.append(len(rows))
                place = kept + self.growths[number] * (kept >= end)
                rows.append((number, ids[kept], types[kept], kept, place))
        self.rows = np.array(rows).T  # (5, rows)
        if trace.pooled is not None:
            self.reads = list(range(len(rows)))
        places = {position: place for place, position in enumerate(read)}
        pairs = [(places.get(a, ALWAYS), places.get(b, ALWAYS)) for a, b in trace.clauses.positions]
        self.clauses = trace.clauses._replace(positions=pairs)

    def means(self, states: Tensor) -> Tensor:
        """(rows, width) -> (candidates, width): with the kept states, as the head pools them."""
        owned = np.arange(len(self.hidden))[:, None] == self.rows[0]
        shares = states.new_tensor(np.hstack([~self.hidden, owned]))
        return shares @ torch.cat([cast(Tensor, self.trace.pooled), states]) / shares.sum(1, True)

    def __len__(self) -> int:
        """Its share of a batch. The trace counts too, which bounds those alive at once."""
        return self.rows.shape[1] + self.hidden.shape[1] // 4


class _LocalAttention:
    """For one set of candidates, on the device."""

    def __init__(self, candidates: Splices, positions: Positions, like: Tensor) -> None:
        self._layers, hidden = candidates.trace.layers, candidates.hidden
        owners, places = candidates.rows[0], candidates.rows[4]
        # In the last layer only the computed rows reach the head, unless it pools them all.
        self._felt = len(self._layers) - (candidates.trace.pooled is None)
        visible = np.hstack([~hidden[owners], owners[:, None] == owners])  # (rows, length + rows)
        gone = np.flatnonzero(hidden.any(0))
        # (rows + gone, candidates): whose keys each candidate adds, and whose it takes away
        signs = np.vstack([owners[:, None] == np.arange(len(hidden)), -1.0 * hidden[:, gone].T])
        self._mask = like.new_tensor(np.where(visible, 0, UNSEEN))
        self._signs, self._others = like.new_tensor(signs), like.new_tensor(~hidden.T)
        self.effects = like.new_zeros(len(hidden))  # through the tokens that are not computed

        def sent(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(like.device)

        self._gone, self._turn_back = sent(gone), None
        self._of_rows: Bias = lambda depth: None
        self._of_kept: Bias = self._of_rows
        if not (positions.turns or positions.has_bias):
            return
        # The kept tokens after a change have moved, by as many places as the text has grown.
        old, growths = np.arange(hidden.shape[1]), candidates.growths[owners]
        moved = old >= candidates.ends[owners, None]  # (rows, length)
        distances = old + growths[:, None] * moved - places[:, None]  # (rows, length)
        among = places - places[:, None]
        self._of_rows = positions.bias(sent(np.hstack([distances, among])), like)
        self._of_kept = positions.bias(sent(np.hstack([-distances.T, gone - old[:, None]])), like)
        if positions.turns and growths.any():
            self._turn_back, self._moved = positions.turner(sent(-growths), False), sent(moved)

    def __call__(self, depth: int, projected: Tensor) -> Tensor:
        kept = self._layers[depth]
        queries, keys, values = projected.permute(1, 2, 0, 3)  # each (heads, rows, width)
        if depth < self._felt:
            self._add_effects(depth, keys, values)
        mask = self._mask if (bias := self._of_rows(depth)) is None else (self._mask + bias)[None]
        if self._turn_back:  # a row turned back is as far from a moved key as it should be
            change = (self._turn_back(depth, queries) - queries) * queries.shape[-1] ** -0.5
            mask = mask + pad(change @ kept.keys.mT * self._moved, (0, keys.shape[1]))[None]
        keys, values = torch.cat([kept.keys, keys], 1), torch.cat([kept.values, values], 1)
        attended = scaled_dot_product_attention(queries[None], keys[None], values[None], mask)
        return attended[0].transpose(0, 1)

    def _add_effects(self, depth: int, keys: Tensor, values: Tensor) -> None:
        """Each other token's new attention output is exact, and is dotted with its gradient."""
        kept = self._layers[depth]
        values = torch.cat([values, kept.values[:, self._gone]], 1)
        # (heads, length, rows + gone)
        scores = kept.queries @ torch.cat([keys, kept.keys[:, self._gone]], 1).mT
        if self._turn_back:
            change = self._turn_back(depth, keys) - keys
            scores[..., : keys.shape[1]] += kept.queries @ change.mT * self._moved.T
        if (bias := self._of_kept(depth)) is not None:
            scores += bias
        # As shares of each query's old attention
        weights = scores.sub_(kept.log_sums).clamp_(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp_()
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
        products, width = self._network.blocks[0].products, self._network.blocks[0].width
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
        rows = torch.from_numpy(np.hstack([each.rows for each in batch])).to(like.device)
        _, ids, types, positions, places = rows[:, None]
        network, inputs = self._network, {"token_type_ids": types} if self._uses_types else {}
        positions = positions.clamp(max=self._last) + self._first
        states = network.embed(input_ids=ids, position_ids=positions, **inputs)[0]
        attentions = [_LocalAttention(each, network.positions, like) for each in batch]

        def attend(depth: int, projected: Tensor) -> Tensor:
            parts = zip(attentions, projected.split(sizes), strict=True)
            return torch.cat([attention(depth, part) for attention, part in parts])

        read = torch.from_numpy(wanted).to(like.device)
        (states,) = network.run(states, lambda: places[0], attend, read)
        parts = list(states.split([len(each.reads) for each in batch]))
        if network.pooling == "mean":
            parts = [each.means(part) for each, part in zip(batch, parts, strict=True)]
        logits = network.read(torch.cat(parts)).split(list(map(len, parts)))
        return [
            (own.unflatten(0, (len(attention.effects), -1)), attention.effects)
            for own, attention in zip(logits, attentions, strict=True)
        ]
