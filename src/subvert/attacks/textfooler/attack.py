"""TextFooler (Jin et al. 2020): neighbours among counter-fitted word vectors."""

from subvert.attacks.base import Attack, Case, Proposal, Toolbox
from subvert.attacks.textfooler.description import TextFoolerDescription, TextFoolerSettings
from subvert.attacks.words.filters import SimilarityFilter, same_part_of_speech
from subvert.attacks.words.greedy import greedy_search
from subvert.attacks.words.ranking import narrowed, rank_words
from subvert.attacks.words.wording import Wording
from subvert.lexicon.tables import related_words
from subvert.lexicon.vectors import Vectors
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search


class TextFooler(TextFoolerDescription, Attack[ScoreView]):
    def __init__(self, settings: TextFoolerSettings, toolbox: Toolbox) -> None:
        self._settings = settings
        self._vectors = Vectors.read(settings.vectors) if settings.vectors else None
        if self._vectors is None:
            toolbox.stand_in(
                "each word's 8 listed neighbours, and theirs", "the counter-fitted vectors"
            )
        self._filter = SimilarityFilter(
            settings.encoder, settings.threshold, settings.window, toolbox
        )

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        wording = Wording.of(case)
        words = yield from narrowed(case, wording, wording.content_words())
        order = yield from rank_words(case.victim, wording, words, None)
        filtered = self._filter.applies_to(wording)
        return (yield from greedy_search(case, wording, order, self._options, first_flip=filtered))

    def _options(self, wording: Wording, index: int) -> Search[list[Wording]]:
        options = same_part_of_speech(wording, index, self._neighbours(wording[index].lower()))
        return (yield from self._filter.passing(wording, index, options))

    def _neighbours(self, word: str) -> list[str]:
        settings = self._settings
        if self._vectors is None:
            listed = related_words("counter_fitted")
            near = listed.get(word, [])
            further = (other for neighbour in near for other in listed.get(neighbour, []))
            return list(dict.fromkeys([*near, *further]))[: settings.candidates]
        cosines = self._vectors.nearest(word, settings.candidates)
        return [other for other, cosine in cosines.items() if cosine >= settings.min_word_cosine]
