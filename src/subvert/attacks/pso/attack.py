"""Sememe PSO (Zang et al. 2020): a swarm of texts over each word's substitutes."""

from rapidfuzz.distance import Levenshtein

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal, Toolbox
from subvert.attacks.pso.description import PsoDescription, PsoSettings
from subvert.attacks.pso.swarm import Swarm
from subvert.attacks.words.filters import tag_at
from subvert.attacks.words.ranking import narrowed
from subvert.attacks.words.wording import Wording
from subvert.lexicon import grammar, wordnet
from subvert.lexicon.hownet import HowNet
from subvert.lexicon.tables import common_words, related_words
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search


def _near_words(lemma: str, word_class: str) -> list[str]:
    """Stand in for HowNet, with WordNet's synonyms and the counter-fitted neighbours.

    The synonyms alone would be too few: far more words share a HowNet sense than a WordNet synset.
    """
    neighbours = related_words("counter_fitted").get(lemma, [])
    alike = [word for word in neighbours if wordnet.is_lemma(word, word_class)]
    return [*wordnet.synonyms(lemma, word_class), *alike]


class Pso(PsoDescription, Attack[ScoreView]):
    def __init__(self, settings: PsoSettings, toolbox: Toolbox) -> None:
        self._settings = settings
        self._synonyms = HowNet(settings.hownet).synonyms if settings.hownet else _near_words
        if not settings.hownet:
            toolbox.stand_in("WordNet's synonyms and counter-fitted neighbours", "HowNet's sememes")

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        wording = Wording.of(case)
        candidates = {index: self._substitutes(wording, index) for index in wording.content_words()}
        if not any(candidates.values()):
            raise NothingToEdit
        kept = yield from narrowed(
            case, wording, [index for index in candidates if candidates[index]]
        )
        candidates = {index: candidates[index] for index in kept}
        # Drop substitutes that break the rules even alone. The victim would never be asked about
        # them, so they would only waste the swarm's time.
        permitted = {
            index: [
                word for word in words if case.victim.permits(wording.swapped(index, word).text)
            ]
            for index, words in candidates.items()
        }
        substitutes = {index: words for index, words in permitted.items() if words}
        if not substitutes:
            return None
        flip = yield from Swarm(case, wording, substitutes, self._settings).run()
        return flip.edits() if flip and len(flip.swaps) <= self._most_swaps(wording) else None

    def admits(self, case: Case[ScoreView], text: str) -> bool:
        most, words = int(self._most_swaps(Wording.of(case))), (case.text.split(), text.split())
        return Levenshtein.distance(*words, score_cutoff=most, score_hint=16) <= most

    def _most_swaps(self, wording: Wording) -> float:
        return max(1, self._settings.max_words_changed * len(wording.spans))

    def _substitutes(self, wording: Wording, index: int) -> list[str]:
        """List common words with this word's sense and word class, inflected as it is."""
        tag = tag_at(wording, index)
        if not grammar.is_content(tag):
            return []
        forms = (
            grammar.inflected(synonym, tag)
            for lemma in grammar.lemmas(wording[index], tag)
            for synonym in self._synonyms(lemma, grammar.word_class(tag))
        )
        return wording.with_case_of(
            index, [form for form in forms if form and form in common_words()]
        )
