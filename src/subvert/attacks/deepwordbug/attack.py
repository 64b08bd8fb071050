"""DeepWordBug (Gao et al. 2018): one random typo in each of the most important words."""

from string import ascii_letters

import numpy as np

from subvert.attacks.base import Attack, Case, NothingToEdit, Proposal
from subvert.attacks.deepwordbug.description import DeepWordBugDescription, DeepWordBugSettings
from subvert.attacks.words.greedy import greedy_search
from subvert.attacks.words.ranking import narrowed, rank_words
from subvert.attacks.words.wording import Wording
from subvert.lexicon.stopwords import STOPWORDS
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search
from subvert.text import GRAPHEME, edit_distance


class DeepWordBug(DeepWordBugDescription, Attack[ScoreView]):
    settings: DeepWordBugSettings

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        def options(wording: Wording, index: int) -> Search[list[Wording]]:
            yield from ()  # The greedy search expects a generator, though this needs no model.
            swapped = (wording.swapped(index, typo) for typo in typos(wording[index], case.rng))
            limit = self.settings.max_distance
            return [
                new for new in swapped if 0 < edit_distance(case.text, new.text, limit) <= limit
            ]

        wording = Wording.of(case)
        # As in TextAttack, a stopword with a capital may be edited.
        spared = STOPWORDS if self.settings.spare_stopwords else frozenset[str]()
        words = [index for index in range(len(wording.spans)) if wording[index] not in spared]
        if not words:
            raise NothingToEdit
        words = yield from narrowed(case, wording, words)
        order = yield from rank_words(case.victim, wording, words, self.settings.unknown_token)
        for _ in range(self.settings.tries):
            if edits := (yield from greedy_search(case, wording, order, options)):
                return edits
        return None


def typos(word: str, rng: np.random.Generator) -> list[str]:
    """Make a swap of neighbours, a substitution, a deletion and an insertion, at random places."""
    letters = GRAPHEME.findall(word)
    if len(letters) < 2:
        return []

    def splice(start: int, length: int, new: str) -> str:
        return "".join([*letters[:start], new, *letters[start + length :]])

    swap = int(rng.integers(len(letters) - 1))
    substitute, delete, insert = rng.integers(len(letters), size=3)
    first, second = rng.choice(list(ascii_letters), size=2)
    candidates = [
        splice(swap, 2, letters[swap + 1] + letters[swap]),
        splice(substitute, 1, first),
        splice(delete, 1, ""),
        splice(insert, 0, second),
    ]
    return [typo for typo in candidates if typo != word]
