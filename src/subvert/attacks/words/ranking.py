"""Rank words with probes: copies of the text in which one word is deleted or masked.

Each probe is a whole text, so probing every word takes time quadratic in the length. A network's
window limits that length. A function has no window, so the words of a long text are first probed in
blocks.
"""

from collections.abc import Callable, Sequence

import numpy as np

from subvert.attacks.base import Case
from subvert.attacks.ties import lowest_first
from subvert.attacks.words.wording import Wording
from subvert.models.views.access import ScoreView
from subvert.records import Edit, Score
from subvert.scheduling.scheduler import Search
from subvert.text import apply_edits

MAX_WORDS = 512  # more than fit in BERT's window
_PROBES_AT_ONCE = 64  # Limits the memory that copies of a long text take.


def narrowed(case: Case[ScoreView], wording: Wording, indices: list[int]) -> Search[list[int]]:
    """Keep at most MAX_WORDS indices, from the blocks whose deletion harms the label most."""
    if len(indices) <= MAX_WORDS:
        return indices
    case.diagnostics["words_left_out"] = len(indices) - MAX_WORDS
    blocks = [block.tolist() for block in np.array_split(indices, MAX_WORDS)]

    def without(number: int) -> str:
        spans = (wording.spans[index] for index in blocks[number])
        return apply_edits(wording.original, (Edit(start, end, "") for start, end in spans))

    scores = yield from _probed(case.victim, range(len(blocks)), without)
    best_first = lowest_first(scores, lambda number: scores[number].log_odds)
    return sorted([index for number in best_first for index in blocks[number]][:MAX_WORDS])


def probe_words(
    victim: ScoreView, wording: Wording, indices: Sequence[int], placeholder: str | None
) -> Search[dict[int, Score]]:
    """Score the text with each word replaced by `placeholder`, or deleted if that is None."""
    with_placeholder = (
        (lambda index: wording.swapped(index, placeholder).text) if placeholder else None
    )
    return _probed(victim, indices, with_placeholder or wording.without)


def rank_words(
    victim: ScoreView, wording: Wording, indices: Sequence[int], placeholder: str | None
) -> Search[list[int]]:
    """Sort the indices, starting with the word whose removal harms the true label most."""
    scores = yield from probe_words(victim, wording, indices, placeholder)
    return lowest_first(scores, lambda index: scores[index].log_odds)


def _probed(
    victim: ScoreView, keys: Sequence[int], text_of: Callable[[int], str]
) -> Search[dict[int, Score]]:
    """Score the text of each key, building only a few of the texts at a time."""
    scores: dict[int, Score] = {}
    for start in range(0, len(keys), _PROBES_AT_ONCE):
        texts = {key: text_of(key) for key in keys[start : start + _PROBES_AT_ONCE]}
        answers = yield from victim.probes(texts.values())
        scores |= {key: answers[text] for key, text in texts.items() if text in answers}
    return scores
