"""A site's most promising edits, described by all that is known of them before a query."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.scalpel import gain_model
from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.scalpel.sites import NO_PIECE, Site, Variants
from subvert.records import Edit
from subvert.scheduling.scheduler import Search
from subvert.tasks.goal import Goal

_LOGIT_SCALE = 4.0  # about the spread of a fine-tuned classifier's margins


@dataclass(frozen=True)
class Candidates:
    edits: list[Edit]
    features: NDArray[np.floating]  # (candidates, gain_model.FEATURES)
    traits: NDArray[np.int64]  # (candidates, gain_model.TRAITS)


class Shortlister:
    """For one target."""

    def __init__(
        self,
        table: PieceTable | None,
        goal: Goal,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self._table, self._goal, self._size, self._rng = table, goal, size, rng

    def shortlist(
        self, site: Site, key: int, weight: float, variants: Variants, free: NDArray[np.bool_]
    ) -> Search[Candidates]:
        """`key` names the site across rounds, and `free` (variants,) marks the allowed edits."""
        pieces, old = variants.pieces, variants.old_pieces
        matches = pieces[:, :, None] == old  # (variants, most pieces, old pieces)
        is_new, is_lost = (pieces != NO_PIECE) & ~matches.any(2), ~matches.any(1)
        harm = np.zeros(pieces.shape, np.float32)
        harms = yield from self._harm(np.concatenate([old, pieces[is_new]]))
        harm[is_new] = harms[len(old) :]
        worst = np.where(is_new, harm, -np.inf).argmax(1)[:, None]
        mildest = np.where(is_new, harm, np.inf).argmin(1)[:, None]
        lost = is_lost * harms[: len(old)]
        features = np.column_stack(
            [
                np.ones(len(pieces)),
                np.full(len(pieces), weight),
                np.full(len(pieces), site.is_gap),
                np.take_along_axis(harm, worst, 1),
                np.take_along_axis(harm, mildest, 1),
                lost.min(1, initial=0),
                lost.max(1, initial=0),
                is_lost.any(1),
                np.minimum(is_new.sum(1), 4),
                worst == 0,
            ]
        )
        worst_piece = np.take_along_axis(pieces, worst, 1)[:, 0]
        promise = gain_model.prior_mean(features) + self._rng.uniform(0, 1e-3, len(pieces))
        order = np.flatnonzero(free)[np.argsort(-promise[free])]
        # Edits that bring in the same piece do much the same, so the best stands for them all.
        _, firsts = np.unique(worst_piece[order], return_index=True)
        kept = order[np.sort(firsts)[: self._size]]

        starts, ends, codes = variants.starts[kept], variants.ends[kept], variants.symbols[kept]
        within_site = np.int64(key) << 32
        traits = np.column_stack(
            [
                np.full(len(kept), key),
                within_site + starts,
                within_site + pieces[kept, 0],
                worst_piece[kept],
                within_site + kept,
            ]
        )
        offset = site.span.start
        edits = [
            Edit(offset + start, offset + end, chr(code) if code else "")
            for start, end, code in zip(starts.tolist(), ends.tolist(), codes.tolist(), strict=True)
        ]
        return Candidates(edits, features[kept], traits)

    def _harm(self, pieces: NDArray[np.int32]) -> Search[NDArray[np.floating]]:
        """(pieces,): how far another label leads on each piece alone."""
        if self._table is None or not self._goal.opposing.any():
            return np.zeros(len(pieces), np.float32)
        logits = yield from self._table.logits(pieces)
        lead = logits[:, self._goal.opposing].max(1) - logits[:, self._goal.supporting].max(1)
        return lead / _LOGIT_SCALE
