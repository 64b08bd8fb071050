"""Attacks on one set of targets, which go on from where an earlier try stopped."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from subvert.models.victim import Victim
from subvert.records import Outcome, Target
from subvert.runner.campaign import Campaign, run_metadata
from subvert.runner.cascade import Cascade
from subvert.runner.journal import Journal


class ResumedRun:
    def __init__(
        self,
        journal: Journal,
        request: Mapping[str, Any],
        targets: Sequence[Target],
        worst_case: bool,
        predictions: Mapping[Target, str] | None = None,
    ) -> None:
        """`request` holds all that decides the outcomes."""
        self._journal, self._predictions = journal, predictions
        self._cascade = Cascade() if worst_case else None
        self.outcomes = journal.start(request, targets)
        if self._cascade is not None:
            for outcome in self.outcomes:
                self._cascade.record(outcome)

    def left(self, campaign: Campaign, targets: Sequence[Target]) -> list[Target]:
        done = {o.target for o in self.outcomes if o.attack == campaign.plan.attack}
        return [target for target in targets if target not in done]

    def run(self, campaign: Campaign, targets: Sequence[Target]) -> Iterator[Outcome]:
        """Of those targets that are left. They are also added to `outcomes`."""
        targets = self.left(campaign, targets)
        if self._cascade is None:
            outcomes = campaign.run(targets, self._predictions)
        else:
            outcomes = self._cascade.run(campaign, targets, self._predictions)
        for outcome in self._journal.keep(outcomes):
            self.outcomes.append(outcome)
            yield outcome

    def metadata(self, victim: Victim, campaigns: Sequence[Campaign]) -> dict[str, Any]:
        about = run_metadata(victim, campaigns)
        for name, attack in about["attacks"].items():
            attack["seconds"] += self._journal.earlier_seconds[name]
        return about
