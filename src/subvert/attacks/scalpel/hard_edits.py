"""For training: a target's hardest single edits, from one gradient pass and a few estimates."""

import numpy as np

from subvert.attacks.base import Toolbox
from subvert.attacks.characters.sites import Site
from subvert.attacks.scalpel.attack import Scalpel
from subvert.attacks.scalpel.candidates import Shortlister, harm_by_table
from subvert.attacks.scalpel.description import ScalpelSettings
from subvert.attacks.scalpel.gain_model import GainModel
from subvert.attacks.scalpel.shortlist import Shortlist
from subvert.attacks.ties import lowest_first
from subvert.models.classifier import Classifier
from subvert.models.views import VIEWS, GradientView, ScoreView
from subvert.records import Cost, Edit, Target
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget

_CANDIDATES_A_SITE = 5
_CROWDING = 0.3
_LIKELIEST = 2 / 3  # of the candidates; the rest are drawn at random, so that epochs differ
_SITE_NOISE = 0.25  # on the log of a site's gradient, for the same reason
_ESTIMATES_A_PASS = 4  # for a model that has no local estimates


class HardEdits(Scalpel):
    """It asks no verdict, and goes on after a flip: training wants the largest loss."""

    def __init__(self, settings: ScalpelSettings, original: Classifier) -> None:
        """The table of pieces stays that of the `original`, whose weights do not move."""
        toolbox = Toolbox(original.runtime, original, keeps_spaces=original.head.keeps_spaces)
        super().__init__(settings, toolbox)

    def find(
        self, model: Classifier, target: Target, count: int, rng: np.random.Generator
    ) -> Search[list[Edit]]:
        """Of about `count` candidates, the best at each site, hardest first."""
        text, goal = target.text, model.goal(target)
        guide = VIEWS[model.access](model, goal, Budget(), Cost())
        assert isinstance(guide, ScoreView)
        ranked, traced = yield from self._rank_sites(guide, text, goal.focus)
        order = lowest_first(ranked, lambda site: -ranked[site] - rng.gumbel(0, _SITE_NOISE))
        shortlister = Shortlister(harm_by_table(self._table, goal), self._settings.shortlist, rng)
        blocked, shuffled = self._rules.protected_spans(text), {s: ranked[s] for s in order}
        sites = self._open_sites(text, shuffled, blocked, True, shortlister, {})
        shortlist = Shortlist(text, sites, guide.permits, GainModel(memory=0))
        yield from shortlist.open(1 + count // _CANDIDATES_A_SITE)
        count = count if traced else max(2, count // _ESTIMATES_A_PASS)
        rows = yield from shortlist.choose(round(_LIKELIEST * count), _CROWDING, optimism=0)
        drawn = rng.permutation(len(shortlist.rows))[: count - len(rows)].tolist()
        rows += [row for row in drawn if row not in rows and guide.permits(shortlist.text(row))]
        if traced and traced[1].trace and isinstance(guide, GradientView):
            splices = shortlist.splices(rows, traced[0])
            margins = (yield from guide.estimates(traced[1].trace, splices)).tolist()
        else:
            answers = yield from guide.margins(map(shortlist.text, rows))
            margins = [answers[shortlist.text(row)] for row in rows]
        best: dict[Site, int] = {}
        for _, row in lowest_first(zip(margins, rows, strict=True), lambda pair: pair[0]):
            best.setdefault(shortlist.rows[row][0].site, row)
        return list(map(shortlist.edit, best.values()))
