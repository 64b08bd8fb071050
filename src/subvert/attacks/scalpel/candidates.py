"""A site's most promising edits, described by all that is known of them before a query."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.characters.sites import Site
from subvert.attacks.characters.variants import Variants
from subvert.attacks.scalpel import gain_model
from subvert.attacks.scalpel.gain_model import Floats
from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.scalpel.word_pieces import lengths_of
from subvert.models.fast_loop.splices import NO_PIECE
from subvert.scheduling.scheduler import Search
from subvert.tasks.goal import Goal

_WORDS_HARM = 0.5

Pieces = NDArray[np.int32]
# From a site's old and new pieces to how much each speaks against the label
Harm = Callable[[Pieces, Pieces], Search[tuple[Floats, Floats]]]


@dataclass(frozen=True, eq=False)
class Candidates:
    site: Site
    variants: Variants
    allowed: NDArray[np.integer]  # all the variants that may be made
    indices: list[int]  # (candidates,): the shortlisted ones, best first
    features: NDArray[np.floating]  # (candidates, gain_model.FEATURES)
    traits: NDArray[np.int64]  # (candidates, gain_model.TRAITS)


class Shortlister:
    """Makes the shortlists of one target's sites."""

    def __init__(
        self,
        harm: Harm,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        self._harm, self._size, self._rng = harm, size, rng

    def shortlist(
        self, site: Site, key: int, weight: float, variants: Variants, free: NDArray[np.bool_]
    ) -> Search[Candidates]:
        """Shortlist the edits that are `free` (variants,). `key` names the site across rounds."""
        pieces, old = variants.pieces, variants.old_pieces
        matches = pieces[:, :, None] == old  # (variants, most pieces, old pieces)
        is_new, is_lost = (pieces != NO_PIECE) & ~matches.any(2), ~matches.any(1)
        harm = np.zeros(pieces.shape, np.float32)
        old_harms, harm[is_new] = yield from self._harm(old, pieces[is_new])
        worst = np.where(is_new, harm, -np.inf).argmax(1)[:, None]
        mildest = np.where(is_new, harm, np.inf).argmin(1)[:, None]
        lost = is_lost * old_harms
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

        within_site = np.int64(key) << 32
        traits = np.column_stack(
            [
                np.full(len(kept), key),
                within_site + variants.starts[kept],
                within_site + pieces[kept, 0],
                worst_piece[kept],
                within_site + kept,
            ]
        )
        return Candidates(
            site, variants, np.flatnonzero(free), kept.tolist(), features[kept], traits
        )


def harm_by_table(table: PieceTable | None, goal: Goal) -> Harm:
    """Measure how far another label leads on each piece alone."""

    def harm(old: Pieces, new: Pieces) -> Search[tuple[Floats, Floats]]:
        leads = np.zeros(len(old) + len(new), np.float32)
        if table is not None and goal.opposing.any():
            logits = yield from table.logits(np.concatenate([old, new]))
            leads = logits[:, goal.opposing].max(1) - logits[:, goal.supporting].max(1)
            leads /= yield from table.scale()
        return leads[: len(old)], leads[len(old) :]

    return harm


def harm_by_length(old: Pieces, new: Pieces) -> Search[tuple[Floats, Floats]]:
    """Guess without a model: a whole word may mean something, and a few letters seldom do."""
    yield from ()
    return np.zeros(len(old)), _WORDS_HARM * (lengths_of(new) > 1)
