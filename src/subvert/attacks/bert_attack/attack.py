"""BERT-Attack (Li et al. 2020): substitutes from one pass of a masked LM over the unmasked text."""

from collections.abc import Sequence
from itertools import islice, product

from subvert.attacks.base import Attack, Case, Proposal, Toolbox
from subvert.attacks.bert_attack.description import BertAttackDescription, BertAttackSettings
from subvert.attacks.ties import lowest_first
from subvert.attacks.words.filters import SimilarityFilter
from subvert.attacks.words.greedy import greedy_search
from subvert.attacks.words.ranking import rank_words
from subvert.attacks.words.wording import Wording
from subvert.lexicon.stopwords import is_stopword
from subvert.lexicon.vectors import Vectors
from subvert.models.helper_models.mask_filler import MaskFiller
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search

# For a word of several pieces: how many of its pieces are used, how many choices each one gets, and
# how many combinations of those are ranked.
_MAX_PIECES, _CHOICES_PER_PIECE, _COMBINATIONS = 12, 4, 24


class BertAttack(BertAttackDescription, Attack[ScoreView]):
    def __init__(self, settings: BertAttackSettings, toolbox: Toolbox) -> None:
        self._settings = settings
        self._filler = MaskFiller(settings.masked_lm, settings.candidates, toolbox.runtime)
        self._vectors = Vectors.read(settings.vectors) if settings.vectors else None
        self._filter = None
        if settings.encoder:
            self._filter = SimilarityFilter(
                settings.encoder, settings.min_similarity, None, toolbox
            )

    def search(self, case: Case[ScoreView]) -> Search[Proposal]:
        settings, original = self._settings, Wording.of(case)
        words = original.content_words()
        (encoding,) = self._filler.subwords.encode([case.text])
        if encoding.truncated:  # The masked LM has no substitutes for words outside its window.
            start, end = encoding.seen_span
            seen = [
                i for i in words if original.spans[i].start < end and start < original.spans[i].end
            ]
            if len(seen) < len(words):
                case.diagnostics["words_left_out"] = len(words) - len(seen)
            words = seen
        order = yield from rank_words(case.victim, original, words, settings.unknown_token)
        likeliest = yield from self._filler.likeliest(encoding.tokens, range(len(encoding.offsets)))

        def options(wording: Wording, index: int) -> Search[list[Wording]]:
            positions = encoding.positions_in(original.spans[index])
            substitutes = yield from self._substitutes([likeliest[p] for p in positions])
            allowed = [word for word in substitutes if self._may_replace(wording[index], word)]
            swapped = [
                wording.swapped(index, word) for word in wording.with_case_of(index, allowed)
            ]
            if self._filter is None:
                return swapped
            similar = yield from self._filter.passing(original, index, swapped)
            return [option for option in swapped if option in similar]

        most_words = max(1, settings.max_words_changed * len(original.spans))
        return (yield from greedy_search(case, original, order, options, most_words, singly=True))

    def _substitutes(self, choices: Sequence[Sequence[int]]) -> Search[list[str]]:
        """List a word's substitutes, best first, from the likeliest pieces at its positions."""
        if len(choices) < 2:
            return self._filler.whole_words([piece for pieces in choices for piece in pieces])
        tops = [pieces[:_CHOICES_PER_PIECE] for pieces in choices[:_MAX_PIECES]]
        spelled = {c: self._filler.spell(c) for c in islice(product(*tops), _COMBINATIONS)}
        words = [(pieces, word) for pieces, word in spelled.items() if word]
        cross_entropies = yield from self._filler.cross_entropies([pieces for pieces, _ in words])
        return [words[n][1] for n in lowest_first(range(len(words)), cross_entropies.__getitem__)]

    def _may_replace(self, old: str, new: str) -> bool:
        cosine = self._vectors.cosine(old.lower(), new.lower()) if self._vectors else None
        return not is_stopword(new) and (cosine is None or cosine >= self._settings.min_word_cosine)
