"""PWWS (Ren et al. 2019): WordNet synonyms, in order of saliency times effect."""

import math

from scipy.special import softmax

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal
from subvert.attacks.pwws.description import PwwsDescription
from subvert.attacks.ties import LOG_TOLERANCE, is_lower, lowest_first
from subvert.attacks.words.greedy import greedy_search, score_options, strongest
from subvert.attacks.words.ranking import narrowed, probe_words
from subvert.attacks.words.settings import GreedySettings
from subvert.attacks.words.wording import Wording
from subvert.lexicon.wordnet import synset_lemmas
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search


class Pwws(PwwsDescription, Attack[ScoreView]):
    settings: GreedySettings

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        victim, wording = case.victim, Wording.of(case)
        words = [index for index in wording.content_words() if synset_lemmas(wording[index])]
        if not words:
            raise NothingToEdit
        words = yield from narrowed(case, wording, words)
        (clean,) = (yield from victim.probes([case.text])).values()
        masked_scores = yield from probe_words(victim, wording, words, self.settings.unknown_token)
        saliencies = softmax([clean.probability - s.probability for s in masked_scores.values()])
        priorities = {}
        for index, saliency in zip(masked_scores, saliencies, strict=True):
            if scored := (yield from score_options(victim, (yield from _options(wording, index)))):
                best = strongest(scored)[1]
                low, high = sorted([clean.log_odds, best.log_odds])
                fall = clean.probability - best.probability if is_lower(low, high) else 0
                priorities[index] = saliency * fall
        # A confident model's priorities are all tiny. Like a log, asinh makes ties depend on their
        # ratio, and it also accepts zero and negative values.
        order = lowest_first(
            priorities, lambda index: -math.asinh(priorities[index] * 1e30), LOG_TOLERANCE
        )
        return (yield from greedy_search(case, wording, order, _options))


def _options(wording: Wording, index: int) -> Search[list[Wording]]:
    yield from ()  # The greedy search expects a generator, though this needs no model.
    words = wording.with_case_of(index, synset_lemmas(wording[index]))
    return [wording.swapped(index, word) for word in words]
