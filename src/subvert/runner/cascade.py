"""Several attacks in turn, each on only what the earlier ones left unbroken."""

from collections.abc import Iterator, Mapping, Sequence

from subvert.records import ALREADY_BROKEN, Outcome, Status, Target
from subvert.runner.campaign import Campaign


class Cascade:
    def __init__(self) -> None:
        self._broken: dict[Target, Outcome] = {}

    def run(
        self,
        campaign: Campaign,
        targets: Sequence[Target],
        predictions: Mapping[Target, str] | None = None,
    ) -> Iterator[Outcome]:
        """An outcome for every target: those that are broken already are skipped at no cost."""
        for target in filter(self._broken.__contains__, targets):
            earlier = self._broken[target]
            reason = f"{ALREADY_BROKEN} {earlier.attack}"
            yield Outcome(target, campaign.plan.attack, Status.SKIPPED, reason, earlier.prediction)
        for outcome in campaign.run([t for t in targets if t not in self._broken], predictions):
            self.record(outcome)
            yield outcome

    def record(self, outcome: Outcome) -> None:
        if outcome.status is Status.SUCCESS:
            self._broken[outcome.target] = outcome
