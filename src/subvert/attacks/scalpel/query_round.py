"""One round for a model with no estimates: each try is a query, and guides the next."""

from math import isfinite

from subvert.attacks.scalpel.rounds import FIRST_SITES, Effort, Tried
from subvert.attacks.scalpel.shortlist import Shortlist
from subvert.models.views.access import ScoreView
from subvert.scheduling.scheduler import Search

_TRIES_PER_WIDENING = 12  # a long round asks several at once, which keeps batches full


def query_round(
    shortlist: Shortlist, model: ScoreView, effort: Effort, margin: float
) -> Search[list[Tried]]:
    """Try edits until the effort is spent. An infinite `margin` was not asked for."""
    tried: list[Tried] = []
    asked = 0
    while not (
        asked and effort.is_enough(asked, min((t.margin for t in tried), default=margin), margin)
    ):
        yield from shortlist.open(FIRST_SITES + asked)
        rows = yield from shortlist.choose(1 + asked // _TRIES_PER_WIDENING)
        if not rows:
            break
        texts = {row: shortlist.text(row) for row in rows}
        margins = yield from model.margins(texts.values())
        answers = {row: margins[text] for row, text in texts.items() if text in margins}
        tried += [Tried(shortlist.site(row), shortlist.edit(row), m) for row, m in answers.items()]
        asked += len(rows)
        if effort.adapt and isfinite(margin):
            shortlist.learn(list(answers), [margin - answer for answer in answers.values()])
    return tried
