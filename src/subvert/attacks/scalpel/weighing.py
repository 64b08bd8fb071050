"""Which sites to open first, for a victim that gives no gradients."""

from collections.abc import Sequence

import numpy as np

from subvert.attacks.characters.sites import Site
from subvert.attacks.scalpel.gain_model import Floats
from subvert.attacks.ties import lowest_first
from subvert.lexicon.stopwords import is_stopword
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search
from subvert.text import words_of

_LIGHT_WORD, _GAP = -1.0, -1.5  # on the scale of the log of a gradient's norm
_BLOCKS = 32
_LONG = 2 * _BLOCKS  # sites that hold a content word
_LIGHTEST_BLOCK = -3.0


def guessed_weights(victim: ScoreView, text: str, sites: Sequence[Site]) -> Search[Floats]:
    """Weigh content words highest and, in a long text, the blocks that the label depends on.

    Blocks are probed only under a budget that would not miss those queries.
    """

    def guess(site: Site) -> float:
        content = [word for word in words_of(text[slice(*site.span)]) if not is_stopword(word)]
        return _GAP if site.is_gap else 0 if content else _LIGHT_WORD

    weights = np.array(list(map(guess, sites)), float)
    if np.count_nonzero(weights == 0) > _LONG and victim.queries_left > 4 * _BLOCKS:
        order = sorted(range(len(sites)), key=lambda index: sites[index].span)
        blocks = np.array_split(order, _BLOCKS)
        spans = [(sites[block[0]].span.start, sites[block[-1]].span.end) for block in blocks]
        texts = [text[:start] + text[end:] for start, end in spans]
        scores = yield from victim.probes(texts)
        asked = [number for number in range(_BLOCKS) if texts[number] in scores]
        ranked = lowest_first(asked, lambda number: scores[texts[number]].margin)
        for rank, number in enumerate(ranked):
            weights[blocks[number]] += _LIGHTEST_BLOCK * rank / _BLOCKS
    return weights
