"""Build a trick one part at a time. The candidates for each part race over more and more rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.tricks.candidates import Substitution, likely_substitutions, likely_words
from subvert.attacks.tricks.guide import Slot, WordGuide
from subvert.models.victims.classifier import Classifier
from subvert.models.victims.function_victim import CallsSpent
from subvert.models.victims.victim import Victim
from subvert.models.views.access import VIEWS, BudgetSpent, GradientView, LabelView, ScoreView
from subvert.noisy_text.tricks import Trick, TrickKind
from subvert.records import Access, Cost, Span, Target
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget
from subvert.text import chunk_spans

Part = TypeVar("Part")  # a word, or a substitution
Margins = NDArray[np.floating]

MAX_ROWS, MAX_LETTERS = 48, 6
_WORDS, _MIN_CANDIDATES = 400, 12
_GUIDING_ROWS, _RACING_ROWS = 4, 16
_FIRST_ROWS, _FIRST_ROWS_BY_LABELS = 2, 4  # a label says less than a score
_CALLS_PER_CANDIDATE = 20  # about what each costs over a whole search
_CLEARLY_THROUGH = -0.5  # a margin. The search ends when every row is below it
_LARGEST_MARGIN = 100.0  # so that no single row decides
_PLACEHOLDER = "the"


class Probe(NamedTuple):
    """A text to try tricks on, with the view of its row."""

    view: LabelView
    text: str


class TrickSearch:
    """The search for one kind of trick, on rows of one class that the victim gets right."""

    def __init__(
        self, victim: Victim, targets: Sequence[Target], seed: int, calls: int | None = None
    ) -> None:
        """It sends the victim at most `calls` texts."""
        self._victim, self._label = victim, targets[0].label or ""
        by_labels = victim.access is Access.LABELS
        self._first_rows = _FIRST_ROWS_BY_LABELS if by_labels else _FIRST_ROWS
        self._rng = np.random.default_rng(seed)
        rows, self._most_candidates = MAX_ROWS, _WORDS
        if calls is not None:
            rows = min(rows, max(_FIRST_ROWS_BY_LABELS, calls // 40))
            self._most_candidates = min(_WORDS, max(2, calls // _CALLS_PER_CANDIDATE))
        budget, cost = Budget(max_queries=calls), Cost()  # one count for all the rows
        self._probes = [
            Probe(VIEWS[victim.access](victim, victim.goal(target), budget, cost), target.text)
            for target in targets[:rows]
        ]
        self._best: tuple[float, Trick | None] = (inf, None)

    def run(self, kind: TrickKind, others: Sequence[str], most_words: int) -> Trick | None:
        """Find the trick. `others` are texts of other classes, which suggest words."""
        texts = [probe.text for probe in self._probes]
        with suppress(BudgetSpent, CallsSpent):
            if kind is TrickKind.SUBSTITUTED:
                self._substitute(likely_substitutions(texts)[: self._most_candidates])
            else:
                self._add_words(
                    kind, likely_words(texts, others, self._most_candidates), most_words
                )
        return self._best[1]

    def _substitute(self, candidates: list[Substitution]) -> None:
        def build(parts: Sequence[Substitution]) -> Trick:
            capitals = {old.upper(): new.upper() for old, new in parts}
            return Trick(TrickKind.SUBSTITUTED, self._label, letters=capitals | dict(parts))

        parts: list[Substitution] = []
        margins: Margins = np.ones(len(self._probes))
        while candidates and len(parts) < MAX_LETTERS and margins.max() > _CLEARLY_THROUGH:
            probes = self._racing_rows(build(parts), margins)
            ranked, margins = self._fill(build, parts, len(parts), candidates, margins, probes)
            candidates = _better_half([each for each in ranked if each[0] not in dict(parts)])

    def _add_words(self, kind: TrickKind, candidates: list[str], most: int) -> None:
        def build(parts: Sequence[str]) -> Trick:
            return Trick(kind, self._label, tuple(parts))

        victim, words = self._victim, list[str]()
        guide = WordGuide(cast(Classifier, victim)) if victim.access is Access.GRADIENTS else None
        margins: Margins = np.ones(len(self._probes))
        # Each word is chosen as the trick grows, and once more when the others are known.
        for place in [*range(most)] * 2:
            if margins.max() <= _CLEARLY_THROUGH:
                return
            probes = self._racing_rows(build([*words[:place], *words[place + 1 :]]), margins)
            if guide is None:
                ranked, margins = self._fill(build, words, place, candidates, margins, probes)
                candidates = _better_half(ranked)
                continue
            held = build(words if place < len(words) else [*words, _PLACEHOLDER])
            slots = [_slot(probe, held, place) for probe in probes[:_GUIDING_ROWS]]
            shortlist = guide.shortlist(slots, candidates)
            _, margins = self._fill(build, words, place, shortlist, margins, probes)

    def _fill(
        self,
        build: Callable[[Sequence[Part]], Trick],
        parts: list[Part],
        place: int,
        candidates: Sequence[Part],
        margins: Margins,
        probes: Sequence[Probe],
    ) -> tuple[list[Part], Margins]:
        """Write the best candidate into `parts[place]`, unless the part that is there does better.

        The candidates race on the `probes`, and the winner is then tried on all the whole texts.
        Return the candidates from best to worst, and each row's margin under the trick.
        """
        tricks = [build([*parts[:place], new, *parts[place + 1 :]]) for new in candidates]
        order = self._race(tricks, probes)
        (tried,) = self._margins([tricks[order[0]]], self._probes)
        if place == len(parts) or _loss(tried) < _loss(margins):
            parts[place : place + 1], margins = [candidates[order[0]]], tried
        if _loss(margins) < self._best[0]:
            self._best = float(_loss(margins)), build(parts)
        return [candidates[at] for at in order], margins

    def _race(self, tricks: Sequence[Trick], probes: Sequence[Probe]) -> list[int]:
        """Rank the tricks. After each round the best third go on, to twice as many rows."""
        running: NDArray[np.integer] = np.arange(len(tricks))
        beaten: list[int] = []
        margins: Margins = np.empty((len(tricks), 0))
        rows = self._first_rows
        while len(running) > 1 and (new := probes[margins.shape[1] : rows]):
            margins = np.hstack([margins, self._margins([tricks[at] for at in running], new)])
            order = np.argsort(_loss(margins), kind="stable")
            kept = -(-len(order) // 3)
            beaten = [*running[order[kept:]], *beaten]
            running, margins, rows = running[order[:kept]], margins[order[:kept]], 2 * rows
        return [*running, *beaten]

    def _racing_rows(self, trick: Trick, margins: Margins) -> list[Probe]:
        """Draw rows, caught ones first, and cut each to the fewest words that keep its label.

        One more part of a trick seldom changes a whole text's label, and hardly moves a confident
        score. It does both on these texts.
        """

        def cut(probe: Probe) -> Search[Probe]:
            ends = [end for _, end in chunk_spans(probe.text)] or [0]
            low, high = 0, len(ends) - 1
            with suppress(Exception):  # then the text stays longer than it need be
                while low < high:
                    middle = (low + high) // 2
                    text = trick.apply(probe.text[: ends[middle]])
                    is_through = yield from probe.view.fooling([text])
                    low, high = (middle + 1, high) if is_through else (low, middle)
            return probe._replace(text=probe.text[: ends[high]])

        order = sorted(self._rng.permutation(len(margins)), key=lambda at: margins[at] < 0)
        searches = (cut(self._probes[at]) for at in order[:_RACING_ROWS])
        return self._victim.runtime.scheduler().in_order(searches)

    def _margins(self, tricks: Sequence[Trick], probes: Sequence[Probe]) -> Margins:
        """Ask about each probe under each trick: (tricks, probes). A label counts as 1 or -1."""
        if len(tricks) * len(probes) > probes[0].view.queries_left:
            raise BudgetSpent
        searches = (_ask(view, [trick.apply(text) for trick in tricks]) for view, text in probes)
        return np.array(self._victim.runtime.scheduler().in_order(searches)).T


def _ask(view: LabelView, texts: Sequence[str]) -> Search[list[float]]:
    """Give each text's margin. One on which the model fails has not got through."""
    try:
        if isinstance(view, ScoreView):
            scores = yield from view.probes(texts)
            return [scores[text].margin for text in texts]
        through = set((yield from view.fooling(texts)))
        return [-1.0 if text in through else 1.0 for text in texts]
    except (BudgetSpent, CallsSpent):
        raise
    except Exception:
        if len(texts) == 1:
            return [_LARGEST_MARGIN]
    half = len(texts) // 2
    return [*(yield from _ask(view, texts[:half])), *(yield from _ask(view, texts[half:]))]


def _loss(margins: Margins) -> Margins:
    """Average over the last axis. A row that is well through counts for almost nothing."""
    return np.logaddexp(0, margins.clip(max=_LARGEST_MARGIN)).mean(-1)


def _better_half(ranked: list[Part]) -> list[Part]:
    return ranked[: max(_MIN_CANDIDATES, len(ranked) // 2)]


def _slot(probe: Probe, trick: Trick, place: int) -> Slot:
    start = len(probe.text) + 1 if trick.kind is TrickKind.APPENDED else 0
    start += sum(len(word) + 1 for word in trick.words[:place])
    word = Span(start, start + len(trick.words[place]))
    return Slot(cast(GradientView, probe.view), trick.apply(probe.text), word)
