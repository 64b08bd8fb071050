"""Candidate edits as changes to a text's pieces, and the tokens that estimating them computes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subvert.models.fast_loop.traces import Trace
from subvert.tasks.goal import ALWAYS

NO_PIECE = -1

Integers = NDArray[np.integer]


class Splices(NamedTuple):
    """Each writes its pieces over the positions `start` to `end` of a tokenised text."""

    starts: Integers  # (candidates,)
    ends: Integers  # (candidates,)
    pieces: Integers  # (candidates, most pieces), padded on the right with NO_PIECE

    @property
    def counts(self) -> Integers:
        return (self.pieces != NO_PIECE).sum(1)

    def take(self, rows: Integers) -> "Splices":
        return Splices(self.starts[rows], self.ends[rows], self.pieces[rows])

    @classmethod
    def joined(cls, parts: Sequence["Splices"]) -> "Splices":
        starts, ends, pieces = zip(*parts, strict=True)
        padded = stacked(pieces, NO_PIECE, along_rows=True)
        return cls(np.concatenate(starts), np.concatenate(ends), padded)


def stacked(arrays: Sequence[NDArray], filler: int, along_rows: bool = False) -> NDArray:
    """Pad the arrays to one shape, and stack them on a new first axis or join their rows."""
    shape = np.max([array.shape for array in arrays], axis=0)
    if along_rows:
        joined = np.full((sum(map(len, arrays)), shape[1]), filler, arrays[0].dtype)
        parts = np.split(joined, np.cumsum([len(array) for array in arrays[:-1]], dtype=int))
    else:
        joined = np.full((len(arrays), *shape), filler, arrays[0].dtype)
        parts = list(joined)
    for part, array in zip(parts, arrays, strict=True):
        part[tuple(map(slice, array.shape))] = array
    return joined


class Group:
    """Some splices of one traced text, laid out as the tokens that must go through the layers.

    A candidate has a *slot* for each such token: first its new pieces, and then the unchanged
    tokens that are computed again. Those are the ones that the head reads, and
    `neighbours` more on each side of the change.
    """

    def __init__(self, trace: Trace, splices: Splices, neighbours: int = 0) -> None:
        self.trace = trace
        ids, types = np.array(trace.tokens.ids), np.array(trace.tokens.type_ids)
        starts, ends, counts = (
            column[:, None] for column in (splices.starts, splices.ends, splices.counts)
        )
        self.ends, self.growths = splices.ends, (counts - (ends - starts))[:, 0]
        old, candidates = np.arange(len(ids)), np.arange(len(starts))[:, None]

        read = sorted({p for pair in trace.clauses.positions for p in pair} - {ALWAYS}) or [0]
        new_piece, kept = _what_is_read(trace, np.array(read), starts, ends, counts)
        replaced = (starts <= old) & (old < ends)  # (candidates, length)
        # In a decoder the tokens before a change stay as they are.
        left, right = (0, 2 * neighbours) if trace.is_causal else (neighbours, neighbours)
        again = (np.maximum(starts - left, 1) <= old) & (old < ends + right) & ~replaced
        owners, columns = np.nonzero(kept >= 0)
        again[owners, kept[owners, columns]] = True
        self.hidden = replaced | again  # (candidates, length): the kept tokens that it ignores

        slot_of = counts + again.cumsum(1) - 1  # (candidates, length)
        self.reads = np.where(kept >= 0, slot_of[candidates, kept], new_piece)  # (candidates, read)
        steps = np.arange(slot_of.max() + 1)
        # `pieces`, `positions` and `types` are (candidates, slots). Positions count tokens in the
        # edited text, not in the original.
        self.pieces = np.full((len(starts), len(steps)), NO_PIECE)
        self.pieces[:, : counts.max()] = splices.pieces[:, : counts.max()]
        self.positions = starts + steps
        last_replaced = np.maximum(starts, ends - 1).clip(max=len(ids) - 1)
        self.types = types[np.minimum(self.positions, last_replaced)]
        owners, places = np.nonzero(again)
        slots = owners, slot_of[owners, places]
        self.pieces[slots], self.types[slots] = ids[places], types[places]
        self.positions[slots] = places + self.growths[owners] * (places >= self.ends[owners])
        self.tokens = int((self.pieces != NO_PIECE).sum())

        order = {position: place for place, position in enumerate(read)}
        pairs = [(order.get(a, ALWAYS), order.get(b, ALWAYS)) for a, b in trace.clauses.positions]
        self.clauses = trace.clauses._replace(positions=pairs)

    def __len__(self) -> int:
        """Count its tokens in a batch, with some more for its copy of each layer of the trace."""
        return self.tokens + self.hidden.shape[1] // 4


def _what_is_read(
    trace: Trace, read: Integers, starts: Integers, ends: Integers, counts: Integers
) -> tuple[Integers, Integers]:
    """Find what stands at each position that the head reads, as two (candidates, read) arrays.

    The second holds the old position of an unchanged token. Where it is negative, the first
    says which new piece is read.
    """
    last = len(trace.tokens.ids) - 1
    if trace.pooled is not None:  # it reads every token, and a deletion needs one to compute
        return 0 * counts, np.where(counts > 0, -1, ends.clip(max=last))
    if trace.last_read is not None:
        at_the_end = np.where(counts > 0, -1, (starts - 1).clip(0))
        return counts - 1, np.where(trace.last_read >= ends, trace.last_read, at_the_end)
    is_replaced = (starts <= read) & (read < ends)
    successor = np.where(counts > 0, -1, ends.clip(max=last))
    return np.minimum(read - starts, counts - 1), np.where(is_replaced, successor, read)
