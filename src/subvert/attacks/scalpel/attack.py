"""Round by round: rank the sites, search for the best edit, keep it, and stop on a flip."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.pruning import prune
from subvert.attacks.scalpel.candidates import Candidates, Shortlister
from subvert.attacks.scalpel.description import ScalpelDescription, ScalpelSettings
from subvert.attacks.scalpel.draft import Draft
from subvert.attacks.scalpel.gain_model import GainModel
from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.scalpel.round_search import FIRST_SITES, Effort, RoundSearch
from subvert.attacks.scalpel.rules import Rules
from subvert.attacks.scalpel.sites import Expander, Site, find_sites, site_weights, within_reach
from subvert.attacks.ties import lowest_first
from subvert.lexicon.glyphs import lookalike_table
from subvert.lexicon.tables import makes_real_word
from subvert.models.views import GradientView, LabelView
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
        self._model = model = toolbox.proxy or toolbox.require_white_box()
        if settings.characters == "lookalike":
            with toolbox.one_off("glyph vectors"):
                self.lookalikes = lookalike_table(
                    settings.lookalike_glyphs, settings.lookalikes, model.runtime.device
                )
        self._rules = Rules(
            settings, self.lookalikes, model.head.keeps_spaces, model.subwords.normalise
        )
        self._expander = Expander(model.subwords, self._rules, settings.forbid_real_words)
        self._table = PieceTable(model) if settings.use_piece_table else None

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        settings, victim = self._settings, case.victim
        if isinstance(victim, GradientView):
            guide = victim
        else:
            goal = self._model.goal(case.target)
            guide = GradientView(self._model, goal, Budget(), Cost())
        shortlister = Shortlister(self._table, guide.goal, settings.shortlist, case.rng)
        protected = self._rules.protected_spans(case.text)
        gain_model = GainModel(memory=2 * settings.tries if settings.remember else 0)
        draft, visited = Draft.of(case.text), {case.text}
        site_keys: dict[tuple[str, int], int] = {}
        harmless: list[str] = []

        def allows(text: str) -> bool:
            return text not in visited and victim.permits(text) and self._spelling_ok(case, text)

        margin, rounds = None, int(min(settings.rounds, victim.max_edits))
        for done in range(rounds):
            blocked = [draft.locate(span) for span in protected]
            ranked = yield from self._rank_sites(guide, draft.text, draft.locate(case.focus))
            sites = self._open_sites(draft.text, ranked, blocked, shortlister, site_keys)
            if margin is None and guide.queries_left <= _EDITS_ONLY:
                margin = inf
            elif margin is None:  # after the gradient pass, which has worked it out already
                (margin,) = (yield from guide.margins([case.text])).values()
            search = RoundSearch(draft.text, sites, allows, gain_model)
            yield from search.run(guide, margin, self._effort(guide, guide is victim, done, rounds))
            if not search.margins:
                if not done and not search.had_candidates:
                    raise NothingToEdit
                return None
            best = search.best
            if guide is victim and search.margins[best] < 0:
                return (yield from self._pruned(case, draft.after(best)))
            for edit in () if guide is victim else search.finalists(settings.victim_tries):
                text = apply_edits(draft.text, [edit])
                if (yield from victim.fooling([text])):
                    return (yield from self._pruned(case, draft.after(edit), harmless))
                harmless.append(text)
            draft, margin = draft.after(best), search.margins[best]
            visited.add(draft.text)
            gain_model.next_round()
        return None

    def finish(self) -> float:
        if self._table is None:
            return 0.0
        passes, seconds = self._table.save()
        for key, amount in (("one_off_passes", passes), ("one_off_seconds", seconds)):
            totals = self._notes.setdefault(key, {})
            totals[_TABLE] = totals.get(_TABLE, 0) + amount
        return seconds

    def _effort(self, guide: GradientView, is_victim: bool, done: int, rounds: int) -> Effort:
        settings, most = self._settings, guide.queries_left
        if done + 1 < rounds:  # under a budget, leave queries for another edit
            most = max(most / 2, _SHORTEST_ROUND)
        tries = settings.first_tries if is_victim and not done else settings.tries
        return Effort(tries, settings.persistence, most, is_victim, settings.adapt)

    def _rank_sites(self, guide: GradientView, text: str, focus: Span) -> Search[dict[Site, float]]:
        """The sites that the model can see, with their weights, heaviest first."""
        (encoding,) = self._model.encode(guide.goal, [text])
        seen = encoding.seen_span if encoding.truncated else focus
        within = Span(max(focus.start, seen.start), min(focus.end, seen.end))
        sites = find_sites(text, within, with_gaps=not self._model.head.keeps_spaces)
        sites = within_reach(sites, encoding.offsets)
        weights: NDArray[np.floating] = np.zeros(len(sites))
        if self._settings.use_gradients and len(sites) > FIRST_SITES:
            encoding, norms = yield from guide.saliency(text)
            weights = site_weights(sites, encoding.offsets, norms)
        order = lowest_first(range(len(sites)), lambda index: -weights[index])
        return {sites[index]: weights[index] for index in order}

    def _open_sites(
        self,
        text: str,
        ranked: dict[Site, float],
        blocked: Sequence[Span],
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
            free = np.ones(len(variants.starts), bool)
            for start, end in blocked:
                if start <= site.span.end and site.span.start <= end:  # touching counts too
                    before = variants.ends + site.span.start < start
                    free &= before | (variants.starts + site.span.start > end)
            if free.any():
                key = keys.setdefault(names[site], len(keys))
                yield shortlister.shortlist(site, key, weight, variants, free)

    def _spelling_ok(self, case: Case[LabelView], text: str) -> bool:
        return not (self._settings.forbid_real_words and makes_real_word(case.text, text))

    def _pruned(
        self, case: Case[LabelView], draft: Draft, harmless: Sequence[str] = ()
    ) -> Search[list[Edit]]:
        edits = single_character_edits(draft.edits())
        if not self._settings.prune:
            return edits

        def allows(rest: list[Edit]) -> Search[bool]:
            yield from ()
            return self._spelling_ok(case, apply_edits(case.text, rest))

        groups = [[edit] for edit in edits]
        queries_are_cheap = isinstance(case.victim, GradientView)
        pruning = prune(case.victim, case.text, groups, allows, harmless, repeat=queries_are_cheap)
        return (yield from pruning)
