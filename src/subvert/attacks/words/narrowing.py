"""Which words of a very long text are worth a probe of their own.

Each probe is a whole text, so probing every word costs the square of the length. A network's
window bounds that. A function has none, so here its words are probed in blocks first.
"""

from collections.abc import Sequence

import numpy as np

from subvert.attacks.base import Case
from subvert.attacks.ties import lowest_first
from subvert.attacks.words.wording import Wording
from subvert.batching import Search
from subvert.models.views import ScoreView
from subvert.records import Edit
from subvert.text import apply_edits

MOST_WORDS = 512  # more than fit in BERT's window
_PROBES_AT_ONCE = 64  # bounds memory


def narrowed(case: Case[ScoreView], wording: Wording, indices: list[int]) -> Search[list[int]]:
    """All the indices, or the MOST_WORDS in those blocks whose deletion harms the label most."""
    if len(indices) <= MOST_WORDS:
        return indices
    case.diagnostics["words_left_out"] = len(indices) - MOST_WORDS
    blocks = [block.tolist() for block in np.array_split(indices, MOST_WORDS)]
    log_odds: dict[int, float] = {}
    for start in range(0, len(blocks), _PROBES_AT_ONCE):
        numbers = range(start, min(start + _PROBES_AT_ONCE, len(blocks)))
        texts = {number: _without(wording, blocks[number]) for number in numbers}
        answers = yield from case.victim.probes(texts.values())
        log_odds |= {n: answers[text].log_odds for n, text in texts.items() if text in answers}
    best_first = lowest_first(log_odds, log_odds.__getitem__)
    return sorted([index for number in best_first for index in blocks[number]][:MOST_WORDS])


def _without(wording: Wording, block: Sequence[int]) -> str:
    return apply_edits(wording.original, (Edit(*wording.spans[index], "") for index in block))
