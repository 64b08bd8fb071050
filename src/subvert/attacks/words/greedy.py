"""Replace words one by one in a fixed order: the greedy search that five baselines share."""

from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import TypeAlias

from subvert.attacks.base import Case, NothingToEdit, Proposal
from subvert.attacks.ties import is_lower, lowest
from subvert.attacks.words.wording import Wording
from subvert.models.views.access import ScoreView
from subvert.records import Score
from subvert.scheduling.scheduler import Search

# A function that lists the wordings to try for the word at an index.
Options: TypeAlias = Callable[[Wording, int], Search[list[Wording]]]


def score_options(
    victim: ScoreView, options: Iterable[Wording]
) -> Search[list[tuple[Wording, Score]]]:
    by_text = {option.text: option for option in options}
    scores = yield from victim.scores(by_text)
    return [(by_text[text], score) for text, score in scores.items()]


def greedy_search(
    case: Case[ScoreView],
    wording: Wording,
    order: Sequence[int],
    options: Options,
    most_words: float = inf,
    first_flip: bool = False,
    singly: bool = False,
) -> Search[Proposal]:
    """Take the words in `order`, and keep each one's best option if it weakens the true label.

    The search stops on a flip. Of several flips it takes the strongest or, with `first_flip`, the
    first that was offered. With `singly` it asks about one option at a time, so that no query is
    spent after a flip.
    """
    (current,) = (yield from case.victim.probes([case.text])).values()
    had_options = False
    for index in order:
        if len(wording.swaps) + 1 > most_words:
            break
        offered, scored = (yield from options(wording, index)), []
        had_options |= bool(offered)
        for group in [[option] for option in offered] if singly else [offered]:
            answers = yield from score_options(case.victim, group)
            if flips := [pair for pair in answers if pair[1].margin < 0]:
                return (flips[0] if first_flip else strongest(flips))[0].edits()
            scored += answers
        if scored and is_lower((best := strongest(scored))[1].log_odds, current.log_odds):
            wording, current = best
    if order and not had_options:  # No word had a substitute, so the target was never tried.
        raise NothingToEdit
    return None


def strongest(scored: Iterable[tuple[Wording, Score]]) -> tuple[Wording, Score]:
    """Pick the option that leaves the true label least likely."""
    return lowest(scored, lambda pair: pair[1].log_odds)
