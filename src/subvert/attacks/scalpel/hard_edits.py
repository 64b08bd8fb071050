"""For training: a target's hardest single edits, from one gradient pass and a few estimates."""

from itertools import compress

import numpy as np

from subvert.attacks.base import Toolbox
from subvert.attacks.characters.neighbourhood import Neighbourhood
from subvert.attacks.characters.staged_search import Stage, StagedSearch
from subvert.attacks.characters.variants import Expander
from subvert.attacks.scalpel.attack import Scalpel
from subvert.attacks.scalpel.candidates import Shortlister, harm_by_table
from subvert.attacks.scalpel.description import ScalpelSettings
from subvert.attacks.scalpel.piece_table import PieceTable
from subvert.attacks.scalpel.staged_round import open_sites
from subvert.attacks.ties import lowest_first
from subvert.models.victims.classifier import Classifier
from subvert.models.views.access import VIEWS, Constraint, ScoreView
from subvert.records import Cost, Edit, Target
from subvert.scheduling.scheduler import Search
from subvert.settings.run import Budget

_CANDIDATES_PER_SITE = 5
_LIKELIEST = 2 / 3  # of the candidates; the rest are drawn at random, so that epochs differ
_SITE_NOISE = 0.25  # on the log of a site's gradient, for the same reason
_ESTIMATES_PER_PASS = 4  # for a model that has no local estimates
_CACHED_SITES = 40_000  # more than an attack keeps, since training meets each word many times
_CHECKED = 3  # of the hardest edits get the meaning check, which runs a model


class HardEdits(Scalpel):
    """Asks for no verdict, and goes on after a flip: training wants the largest loss."""

    _model: Classifier

    def __init__(
        self,
        settings: ScalpelSettings,
        model: Classifier,
        original: Classifier,
        meaning: Constraint | None,
    ) -> None:
        """The table of pieces stays that of the `original`, whose weights do not move."""
        toolbox = Toolbox(model.runtime, model, keeps_spaces=model.head.keeps_spaces)
        super().__init__(settings, toolbox)
        self._table, self._meaning = self._table and PieceTable(original), meaning
        self._expander = Expander(
            model.splitter, self._rules, settings.forbid_real_words, _CACHED_SITES
        )

    def find(self, target: Target, count: int, rng: np.random.Generator) -> Search[list[Edit]]:
        """Score about `count` candidates, and list the best of each site, hardest first."""
        model, text, goal = self._model, target.text, self._model.goal(target)
        guide = VIEWS[model.access](model, goal, Budget(), Cost(), self._meaning)
        assert isinstance(guide, ScoreView)
        ranked, found = yield from self._rank_sites(guide, text, goal.focus)
        order = lowest_first(ranked, lambda site: -ranked[site] - rng.gumbel(0, _SITE_NOISE))
        shortlister = Shortlister(harm_by_table(self._table, goal), self._settings.shortlist, rng)
        blocked, shuffled = self._rules.protected_spans(text), {s: ranked[s] for s in order}
        sites = self._open_sites(text, shuffled, blocked, True, shortlister, {})

        trace = found and found.trace
        edits = Neighbourhood(text, model.as_read(goal, text))
        search = StagedSearch(edits, guide, trace, guide.permits)
        yield from open_sites(search, sites, 1 + count // _CANDIDATES_PER_SITE)
        stage = Stage.ESTIMATE if trace else Stage.FULL
        count = count if trace else max(2, count // _ESTIMATES_PER_PASS)
        prior, share = search.scores[Stage.PRIOR], round(_LIKELIEST * count)
        spread = [*search.best(prior, 0, each_site=1), *search.best(prior, share)]
        likeliest = list(dict.fromkeys(spread))[:share]
        drawn = rng.permutation(np.setdiff1d(search.scored(Stage.PRIOR), likeliest)).tolist()
        yield from search.score(stage, likeliest + search.allowed(drawn, count - len(likeliest)))
        best = search.best(search.scores[stage], 0, each_site=1)
        if self._meaning:
            kept = yield from self._meaning.keeps(text, list(map(edits.text, best[:_CHECKED])))
            best = list(compress(best, kept))
        return list(map(edits.edit, best))
