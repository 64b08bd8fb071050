"""BAE-R (Garg and Ramakrishnan 2020): mask a word, and let a masked LM fill the gap."""

from subvert.attacks.bae.description import BaeDescription, BaeSettings
from subvert.attacks.base import Attack, Case, Proposal, Toolbox
from subvert.attacks.words.filters import SimilarityFilter, same_part_of_speech
from subvert.attacks.words.greedy import greedy_search
from subvert.attacks.words.ranking import narrowed, rank_words
from subvert.attacks.words.wording import Wording
from subvert.models.helper_models.mask_filler import MaskFiller
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search

_PIECES_PER_CANDIDATE = 4  # Ask for spare pieces, since not every likely piece is a whole word.


class Bae(BaeDescription, Attack[ScoreView]):
    def __init__(self, settings: BaeSettings, toolbox: Toolbox) -> None:
        self._filler = MaskFiller(
            settings.masked_lm, _PIECES_PER_CANDIDATE * settings.candidates, toolbox.runtime
        )
        self._count = settings.candidates
        self._filter = SimilarityFilter(
            settings.encoder, settings.threshold, settings.window, toolbox
        )

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        original = Wording.of(case)

        def options(wording: Wording, index: int) -> Search[list[Wording]]:
            pieces = yield from self._filler.between(*wording.around(index))
            words = self._filler.whole_words(pieces)[: self._count]
            fitting = same_part_of_speech(wording, index, words)
            return (yield from self._filter.passing(original, index, fitting))

        content = yield from narrowed(case, original, original.content_words())
        order = yield from rank_words(case.victim, original, content, None)
        filtered = self._filter.applies_to(original)
        return (yield from greedy_search(case, original, order, options, first_flip=filtered))
