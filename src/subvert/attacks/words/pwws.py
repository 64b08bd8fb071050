"""PWWS (Ren et al. 2019): WordNet synonyms, in order of saliency times effect."""

from scipy.special import softmax

from subvert.attacks.base import Case, NothingToEdit, Proposal
from subvert.attacks.words.greedy import (
    ScoreAttack,
    greedy_search,
    probe_words,
    score_options,
    strongest,
)
from subvert.attacks.words.wording import Wording
from subvert.batching import Search
from subvert.lexicon.wordnet import synset_lemmas
from subvert.models.views import ScoreView
from subvert.settings.baselines import PwwsSettings


class Pwws(ScoreAttack):
    settings: PwwsSettings

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        victim, wording = case.victim, Wording.of(case)
        words = [index for index in wording.content_words() if synset_lemmas(wording[index])]
        if not words:
            raise NothingToEdit
        (start,) = (yield from victim.probes([case.text])).values()
        unknown = yield from probe_words(victim, wording, words, self.settings.unknown_token)
        saliencies = softmax([start.probability - s.probability for s in unknown.values()])
        priorities = {}
        for index, saliency in zip(unknown, saliencies, strict=True):
            if scored := (yield from score_options(victim, (yield from _options(wording, index)))):
                priorities[index] = saliency * (
                    start.probability - strongest(scored)[1].probability
                )
        order = sorted(priorities, key=priorities.__getitem__, reverse=True)
        return (yield from greedy_search(case, wording, order, _options))


def _options(wording: Wording, index: int) -> Search[list[Wording]]:
    yield from ()
    words = wording.in_case(index, synset_lemmas(wording[index]))
    return [wording.swapped(index, word) for word in words]
