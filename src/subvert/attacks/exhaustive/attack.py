"""Ask the victim about every distinct one-edit neighbour, the likeliest first."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import cast

import numpy as np

from subvert.attacks.base import Attack, Case, Proposal, Toolbox
from subvert.attacks.characters.preparing import prepared_rules
from subvert.attacks.characters.sites import site_weights, sites_in_sight
from subvert.attacks.characters.variants import Expander
from subvert.attacks.exhaustive.description import ExhaustiveDescription, ExhaustiveSettings
from subvert.attacks.ties import lowest_first
from subvert.lexicon.tables import makes_real_word
from subvert.models.classifier import Classifier
from subvert.models.evidence import text_key
from subvert.models.traces import Trace
from subvert.models.views import GradientView, LabelView
from subvert.records import Edit, Span
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits, words_of

_LIKELY = 0.5  # an estimate that leaves less of the margin is checked before the next site
_LIKELY_CHECKS = 4
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 4, 128


class Exhaustive(ExhaustiveDescription, Attack[LabelView]):
    def __init__(self, settings: ExhaustiveSettings, toolbox: Toolbox) -> None:
        self._settings, self._model, self.keyboard_layout = (
            settings,
            toolbox.white_box,
            settings.layout,
        )
        self._rules, self.lookalikes = prepared_rules(settings, toolbox, self._model)
        if self._model:
            self._expander = Expander(self._model.subwords, self._rules, settings.forbid_real_words)

    def search(self, case: Case[LabelView]) -> Search[Proposal]:
        start, end = case.focus
        region = Span(start, min(end, start + self._settings.max_characters))
        if beyond := words_of(case.text[region.end : end]):
            case.diagnostics["words_left_out"] = len(beyond)
        blocked, seen = self._rules.protected_spans(case.text), set(self._keys(case, [case.text]))

        def first_flip(edits: Iterable[Edit]) -> Search[Proposal]:
            """The batches grow, so that an early flip costs few queries."""
            waiting, size = iter(edits), _FEWEST_AT_ONCE
            while batch := list(islice(waiting, size)):
                texts = {apply_edits(case.text, [edit]): edit for edit in batch}
                allowed = [text for text in texts if self._allows(case, text)]
                new = {
                    key: text
                    for key, text in zip(self._keys(case, allowed), allowed, strict=True)
                    if key not in seen
                }
                seen.update(new)
                if flips := (yield from case.victim.fooling(new.values())):
                    return [texts[flips[0]]]
                size = min(2 * size, _MOST_AT_ONCE)
            return None

        can_estimate = self._model and self._model.can_estimate
        if can_estimate and (
            found := (yield from self._by_estimate(case, region, blocked, first_flip))
        ):
            return found
        # Sites are tokenised by themselves, so only this list is sure to be whole.
        everything = (
            Edit(a, b, symbol)
            for a, b, symbols in self._rules.all_choices(case.text, region)
            if not any(start <= b and a <= end for start, end in blocked)
            for symbol in symbols
        )
        return (yield from first_flip(everything))

    def _by_estimate(
        self,
        case: Case[LabelView],
        region: Span,
        blocked: Sequence[Span],
        first_flip: Callable[[Iterable[Edit]], Search[Proposal]],
    ) -> Search[Proposal]:
        victim, text = cast(GradientView, case.victim), case.text
        encoding, found = yield from victim.gradients(text, traced=True)
        sites = sites_in_sight(
            text, region, encoding, not cast(Classifier, self._model).head.keeps_spaces
        )
        weights = site_weights(sites, encoding.offsets, found.norms) if sites else np.zeros(0)
        estimates: dict[Edit, float] = {}
        for index in lowest_first(range(len(sites)), lambda index: -weights[index]):
            if len(estimates) > _MOST_AT_ONCE * victim.queries_left:  # more could not be checked
                break
            variants = self._expander.variants(text, site := sites[index])
            rows = np.flatnonzero(variants.clear_of(site, blocked)).tolist()
            splices = variants.splices(site, encoding).take(np.array(rows, int))
            values = yield from victim.estimates(cast(Trace, found.trace), splices)
            own = {
                variants.edit(text, site, row): v
                for row, v in zip(rows, values.tolist(), strict=True)
            }
            likely = [
                e
                for e in lowest_first(own, own.__getitem__)
                if own[e] < _LIKELY * found.score.margin
            ]
            if flip := (yield from first_flip(likely[:_LIKELY_CHECKS])):
                return flip
            estimates |= own
        return (yield from first_flip(lowest_first(estimates, estimates.__getitem__)))

    def _allows(self, case: Case[LabelView], text: str) -> bool:
        is_spelt = not (self._settings.forbid_real_words and makes_real_word(case.text, text))
        return is_spelt and case.victim.permits(text)

    def _keys(self, case: Case[LabelView], texts: Sequence[str]) -> list[bytes]:
        """Texts are the same to a network if it gets the same pieces and is read alike."""
        if self._model is None or case.victim.has_constraint:
            return list(map(text_key, texts))
        asked = self._model.questions(self._model.goal(case.target), texts)
        return [text_key(repr((question.tokens, question.clauses.positions))) for question in asked]
