"""Round by round: rank the sites, search for the best edit, keep it, and stop on a flip."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from typing import cast

import numpy as np

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.characters.neighbourhood import Neighbourhood
from subvert.attacks.characters.preparing import prepared_rules, say_if_no_estimates
from subvert.attacks.characters.sites import (
    Site,
    find_sites,
    site_weights,
    sites_in_sight,
)
from subvert.attacks.characters.staged_search import StagedSearch
from subvert.attacks.characters.variants import SWAP, Expander
from subvert.attacks.pruning import prune
from subvert.attacks.scalpel.candidates import (
    Candidates,
    Shortlister,
    harm_by_length,
    harm_by_table,
)
from subvert.attacks.scalpel.description import ScalpelDescription, ScalpelSettings
from subvert.attacks.scalpel.draft import Draft
from subvert.attacks.scalpel.gain_model import Floats, GainModel
from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.scalpel.query_round import query_round
from subvert.attacks.scalpel.rounds import FIRST_SITES, Effort, best_of, finalists
from subvert.attacks.scalpel.shortlist import Shortlist
from subvert.attacks.scalpel.staged_round import StagedRound
from subvert.attacks.scalpel.weighing import guessed_weights
from subvert.attacks.scalpel.word_pieces import WordPieces
from subvert.attacks.ties import lowest_first
from subvert.lexicon.edit_kinds import is_swap
from subvert.lexicon.tables import makes_real_word
from subvert.models.victims.classifier import Saliency
from subvert.models.views.access import BudgetSpent, GradientView, LabelView, ScoreView
from subvert.records import Cost, Edit, Span
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget
from subvert.text import apply_edits, single_character_edits

_TABLE = "piece scores"
_SHORTEST_ROUND = 5
_EDITS_ONLY = 2  # so few queries go on edits alone, and none on the text as it is


class Scalpel(ScalpelDescription, Attack[LabelView]):
    def __init__(self, settings: ScalpelSettings, toolbox: Toolbox) -> None:
        self._settings, self._notes = settings, toolbox.notes
        self._has_gaps, self.keyboard_layout = not toolbox.keeps_spaces, settings.layout
        self._model = model = toolbox.proxy or toolbox.white_box  # None: on scores alone
        self._rules, self.lookalikes = prepared_rules(settings, toolbox, model, not self._has_gaps)
        pieces = model.splitter if model else WordPieces()
        self._expander = Expander(pieces, self._rules, settings.forbid_real_words)
        self._table = PieceTable(model) if model and settings.use_piece_table else None
        self._estimates = bool(model and model.can_estimate and settings.use_estimates)
        say_if_no_estimates(toolbox, model)
        if model is None:
            toolbox.caveats.append(
                "The model gives no gradients, which is usual for a function, so an English word "
                "list guided the search. That can cost queries and successes, but does not weaken "
                "verification."
            )

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        settings, victim = self._settings, case.victim
        guide = cast(ScoreView, victim)  # the model that the rounds ask
        if self._model and not isinstance(victim, ScoreView):
            guide = GradientView(self._model, self._model.goal(case.target), Budget(), Cost())
        harm = (
            harm_by_table(self._table, guide.goal)
            if isinstance(guide, GradientView)
            else harm_by_length
        )
        shortlister = Shortlister(harm, settings.shortlist, case.rng)
        protected = self._rules.protected_spans(case.text)
        gains = GainModel(memory=2 * settings.tries if settings.remember else 0)
        draft, visited = Draft.of(case.text), {case.text}
        site_keys: dict[tuple[str, int], int] = {}
        harmless: list[str] = []

        def allows(text: str) -> bool:
            return text not in visited and victim.permits(text) and self._spelling_ok(case, text)

        margin, rounds = None, int(min(settings.rounds, victim.max_edits))
        for done in range(rounds):
            if not victim.queries_left:  # no estimate could be checked
                raise BudgetSpent
            ranked, found = yield from self._rank_sites(guide, draft.text, draft.locate(case.focus))
            blocked = [draft.locate(span) for span in protected]
            may_swap = victim.max_edits - done > 1
            sites = self._open_sites(draft.text, ranked, blocked, may_swap, shortlister, site_keys)
            effort = self._effort(guide, guide is victim, done, rounds)
            if found and found.trace and isinstance(guide, GradientView):
                edits = Neighbourhood(draft.text, guide.encoding(draft.text))
                search = StagedSearch(edits, guide, found.trace, allows)
                staged = StagedRound(search, sites, effort, found.score.margin, case.rng)
                tried = yield from staged.run(settings.estimates_per_try, settings.sweep)
                has_candidates = bool(len(edits))
            else:
                if margin is None:  # after any gradient pass, which has worked it out already
                    margin = yield from self._margin(guide, case.text)
                    gains.clean_margin = abs(margin) or 1.0
                shortlist = Shortlist(draft.text, sites, allows, gains)
                tried = yield from query_round(shortlist, guide, effort, margin)
                has_candidates = bool(shortlist.rows)
            if not (done or has_candidates):
                raise NothingToEdit
            if not tried:
                return None
            best = best_of(tried)
            if guide is victim and best.margin < 0:
                return (yield from self._pruned(case, draft.after(best.edit)))
            for edit in () if guide is victim else finalists(tried, settings.victim_tries):
                text = apply_edits(draft.text, [edit])
                if (yield from victim.fooling([text])):
                    return (yield from self._pruned(case, draft.after(edit), harmless))
                harmless.append(text)
            draft, margin = draft.after(best.edit), best.margin
            visited.add(draft.text)
            gains.next_round()
        return None

    def finish(self) -> float:
        if self._table is None:
            return 0.0
        passes, seconds = self._table.save()
        for key, amount in (("one_off_passes", passes), ("one_off_seconds", seconds)):
            totals = self._notes.setdefault(key, {})
            totals[_TABLE] = totals.get(_TABLE, 0) + amount
        return seconds

    def _margin(self, guide: ScoreView, text: str) -> Search[float]:
        if guide.queries_left <= _EDITS_ONLY:
            return inf
        (margin,) = (yield from guide.margins([text])).values()
        return margin

    def _effort(self, guide: ScoreView, is_victim: bool, done: int, rounds: int) -> Effort:
        settings, most = self._settings, guide.queries_left
        if done + 1 < rounds:  # under a budget, leave queries for another edit
            most = max(most / 2, _SHORTEST_ROUND)
        tries = settings.first_tries if is_victim and not done else settings.tries
        return Effort(
            tries,
            settings.persistence,
            most,
            is_victim,
            settings.adapt,
            is_victim and done + 1 == rounds,
        )

    def _rank_sites(
        self, guide: ScoreView, text: str, focus: Span
    ) -> Search[tuple[dict[Site, float], Saliency | None]]:
        """Weigh the sites that the model can see, heaviest first. Return any gradient pass too."""
        found = None
        if self._model and isinstance(guide, GradientView):
            encoding = guide.encoding(text)
            sites = sites_in_sight(text, focus, encoding, self._has_gaps)
            weights: Floats = np.zeros(len(sites))
            is_ranked = self._settings.use_gradients and len(sites) > FIRST_SITES
            if sites and (is_ranked or self._estimates):
                encoding, found = yield from guide.gradients(text, self._estimates)
                weights = (
                    site_weights(sites, encoding.offsets, found.norms) if is_ranked else weights
                )
        else:
            sites = find_sites(text, focus, self._has_gaps)
            weights = yield from guessed_weights(guide, text, sites)
        order = lowest_first(range(len(sites)), lambda index: -weights[index])
        return {sites[index]: weights[index] for index in order}, found

    def _open_sites(
        self,
        text: str,
        ranked: dict[Site, float],
        blocked: Sequence[Span],
        may_swap: bool,
        shortlister: Shortlister,
        keys: dict[tuple[str, int], int],
    ) -> Iterator[Search[Candidates]]:
        # A site is the same in the next round if it reads the same, wherever edits have moved it.
        names, repeats = {}, Counter[str]()
        for site in sorted(ranked):
            words = text[slice(*site.span)]
            names[site] = words, repeats[words]
            repeats[words] += 1
        for site, weight in ranked.items():
            variants = self._expander.variants(text, site)
            free = variants.clear_of(site, blocked) & (may_swap | (variants.symbols != SWAP))
            if free.any():
                key = keys.setdefault(names[site], len(keys))
                yield shortlister.shortlist(site, key, weight, variants, free)

    def _spelling_ok(self, case: Case[LabelView], text: str) -> bool:
        return not (self._settings.forbid_real_words and makes_real_word(case.text, text))

    def _pruned(
        self, case: Case[LabelView], draft: Draft, harmless: Sequence[str] = ()
    ) -> Search[list[Edit]]:
        edits = [
            part
            for edit in draft.edits()
            for part in (
                [edit]
                if self._settings.swaps and is_swap(case.text, edit)
                else single_character_edits([edit])
            )
        ]
        if not self._settings.prune:
            return edits

        def allows(rest: list[Edit]) -> Search[bool]:
            yield from ()
            return self._spelling_ok(case, apply_edits(case.text, rest))

        groups = [[edit] for edit in edits]
        queries_are_cheap = isinstance(case.victim, ScoreView)
        pruning = prune(case.victim, case.text, groups, allows, harmless, repeat=queries_are_cheap)
        return (yield from pruning)
