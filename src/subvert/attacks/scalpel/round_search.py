"""One round: find the single edit that lowers the margin most, for little work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import cast

import numpy as np

from subvert.attacks.characters.sites import Site
from subvert.attacks.scalpel.shortlist import Shortlist
from subvert.attacks.ties import lowest, lowest_first
from subvert.models.classifier import Saliency
from subvert.models.subwords import Encoding
from subvert.models.traces import Trace
from subvert.models.views import GradientView, ScoreView
from subvert.records import Edit
from subvert.scheduling.scheduler import Search

FIRST_SITES = 4
_TRIES_PER_WIDENING = 12  # a long round asks several at once, which keeps batches full
_FEWEST_ESTIMATES, _MOST_ESTIMATES = 8, 32  # in one step
_ESTIMATES_A_SITE = 2  # so many open one more
_CROWDING = 0.3
_ESTIMATES_A_CHECK = 48
_FEWEST_REFINED, _ESTIMATES_A_REFINED = 2, 10
_NEIGHBOURS = 2  # on each side, which a finer estimate computes too
_PROMISING, _LIKELY = 0.75, 0.5  # shares of the margin that an estimate leaves
_LAST_CHECKS = 2
_TRIES_A_QUERY = 8  # under a budget: estimates are no queries, but few could be checked
_FINAL_TRIES, _FINAL_CHECKS = 3, 8  # times as many, in the round that decides if a target survives
_OPTIMISM = 2.5  # standard deviations


@dataclass(frozen=True)
class Effort:
    """How one round searches."""

    tries: int
    persistence: float  # a round that all but flips gets 1 + this times its tries
    most: float  # queries, however near it comes
    stop_on_flip: bool
    adapt: bool
    is_final: bool = False

    def is_enough(self, tried: float, best: float, margin: float) -> bool:
        if self.stop_on_flip and best < 0:
            return True
        nearness = 1 - best / margin if 0 <= best < margin and self.stop_on_flip else 0
        tries = self.tries * (_FINAL_TRIES if self.is_final else 1)
        # Rounded, or a fall in the last bits of the margin would earn one more try.
        return tried >= min(self.most, round(tries * (1 + self.persistence * nearness), 2))


class RoundSearch:
    def __init__(self, shortlist: Shortlist, model: ScoreView, effort: Effort) -> None:
        self._shortlist, self._model, self._effort = shortlist, model, effort
        self._asked: dict[int, float | None] = {}  # by row; None if a constraint held it back

    @property
    def margins(self) -> dict[Edit, float]:
        """Each from a full pass."""
        return {self._shortlist.edit(row): m for row, m in self._asked.items() if m is not None}

    @property
    def best(self) -> Edit:
        """The edit with the lowest margin. A flip goes before its near ties."""
        margins = self.margins
        return lowest(
            [edit for edit in margins if margins[edit] < 0] or margins, margins.__getitem__
        )

    def finalists(self, count: int) -> list[Edit]:
        """The best edit, then the best of other sites, as far as those fool the model."""
        known = {row: margin for row, margin in self._asked.items() if margin is not None}
        best_by_site: dict[Site, int] = {}
        for row in lowest_first(known, known.__getitem__):
            best_by_site.setdefault(self._shortlist.rows[row][0].site, row)
        best, *others = best_by_site.values()
        rows = [best, *(row for row in others if known[row] < 0)]
        return [self._shortlist.edit(row) for row in rows[:count]]

    def by_queries(self, margin: float) -> Search[None]:
        """`margin` is that of the text as it stands, or infinite if it was not asked for."""
        shortlist = self._shortlist
        while not (
            self._asked and self._effort.is_enough(len(self._asked), self._lowest(margin), margin)
        ):
            yield from shortlist.open(FIRST_SITES + len(self._asked))
            rows = yield from shortlist.choose(
                1 + len(self._asked) // _TRIES_PER_WIDENING, inf, _OPTIMISM
            )
            if not rows:
                return
            answers = yield from self._ask(rows)
            if self._effort.adapt and np.isfinite(margin):
                shortlist.learn(list(answers), [margin - answer for answer in answers.values()])

    def by_estimates(self, encoding: Encoding, found: Saliency, per_try: int) -> Search[None]:
        """Many rough estimates, finer ones for the best of them, and full passes for a few."""
        shortlist, effort, margin = self._shortlist, self._effort, found.score.margin
        estimating = replace(effort, most=_TRIES_A_QUERY * effort.most)
        model, trace = cast(GradientView, self._model), cast(Trace, found.trace)
        estimates: dict[int, float] = {}
        refined: set[int] = set()

        def estimate(rows: list[int], reach: int) -> Search[None]:
            values = yield from model.estimates(trace, shortlist.splices(rows, encoding), reach)
            estimates.update(zip(rows, values.tolist(), strict=True))

        def best(count: int) -> list[int]:
            return lowest_first(estimates, estimates.__getitem__)[:count]

        def check(rows: list[int], below: float, most: float) -> Search[bool]:
            """Returns whether the round is over."""
            for row in rows:
                if row not in self._asked and estimates[row] < below and len(self._asked) < most:
                    yield from self._ask([row])
                if effort.stop_on_flip and self._lowest(margin) < 0:
                    return True
            return False

        # Against a proxy a flip does not end the round, so no check is worth making early.
        early = effort.most - 1 if effort.stop_on_flip else 0
        while not estimates or not estimating.is_enough(
            len(estimates) / per_try, self._lowest(margin), margin
        ):
            yield from shortlist.open(FIRST_SITES + len(estimates) // _ESTIMATES_A_SITE)
            count = min(_MOST_ESTIMATES, _FEWEST_ESTIMATES + len(estimates) // 2)
            if not (rows := (yield from shortlist.choose(count, _CROWDING, optimism=0))):
                break
            yield from estimate(rows, reach=0)
            if (yield from check(best(1), _LIKELY * margin, early)):
                return
            rough = [
                row
                for row in best(_FEWEST_REFINED + len(estimates) // _ESTIMATES_A_REFINED)
                if row not in refined
            ]
            refined.update(rough)
            yield from estimate([row for row in rough if row not in self._asked], _NEIGHBOURS)
            if (
                yield from check(
                    best(1 + len(estimates) // _ESTIMATES_A_CHECK), _PROMISING * margin, early
                )
            ):
                return
        last = _LAST_CHECKS * (_FINAL_CHECKS if effort.is_final else 1)
        yield from check(best(last), inf, effort.most)

    def _ask(self, rows: Sequence[int]) -> Search[dict[int, float]]:
        texts = {row: self._shortlist.text(row) for row in rows}
        answers = yield from self._model.margins(texts.values())
        self._asked |= {row: answers.get(text) for row, text in texts.items()}
        return {row: answers[text] for row, text in texts.items() if text in answers}

    def _lowest(self, margin: float) -> float:
        return min((m for m in self._asked.values() if m is not None), default=margin)
