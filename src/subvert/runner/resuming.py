"""Run attacks in turn on one set of targets, resuming where an earlier run stopped."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import chain
from typing import Any

from subvert import __version__
from subvert.models.victims.victim import Victim
from subvert.records import ALREADY_BROKEN, Outcome, Status, Target
from subvert.runner.journal import Journal
from subvert.runner.prepared_attack import PreparedAttack
from subvert.storage.metadata import RunMetadata


class ResumedRun:
    def __init__(
        self,
        journal: Journal,
        request: Mapping[str, Any],
        targets: Sequence[Target],
        worst_case: bool,
        predictions: Mapping[Target, str] | None = None,
    ) -> None:
        """Load the outcomes saved for `request`, which holds everything that decides them."""
        self._journal, self._predictions, self._worst_case = journal, predictions, worst_case
        self.outcomes = journal.start(request, targets)

    def left(self, attack: PreparedAttack, targets: Sequence[Target]) -> list[Target]:
        """List the targets that have no outcome from this attack yet."""
        done = {o.target for o in self.outcomes if o.attack == attack.plan.attack}
        return [target for target in targets if target not in done]

    def run(self, attack: PreparedAttack, targets: Sequence[Target]) -> Iterator[Outcome]:
        """Attack the targets that are left, and save and yield each outcome.

        With `worst_case`, a target that an earlier attack broke is skipped at no cost.
        """
        left, name = self.left(attack, targets), attack.plan.attack
        earlier = self.outcomes if self._worst_case else ()
        broken = {o.target: o for o in earlier if o.status is Status.SUCCESS}
        skipped = [
            Outcome(o.target, name, Status.SKIPPED, f"{ALREADY_BROKEN} {o.attack}", o.prediction)
            for o in filter(None, map(broken.get, left))
        ]
        searched = attack.run([t for t in left if t not in broken], self._predictions)
        for outcome in self._journal.keep(chain(skipped, searched)):
            self.outcomes.append(outcome)
            yield outcome

    def revise(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """Save and yield each outcome, replacing the earlier one for its attack and target."""
        places = {(o.attack, o.target): place for place, o in enumerate(self.outcomes)}
        for outcome in self._journal.keep(outcomes):
            self.outcomes[places[outcome.attack, outcome.target]] = outcome
            yield outcome

    def metadata(self, victim: Victim, attacks: Sequence[PreparedAttack]) -> RunMetadata:
        earlier = self._journal.earlier_seconds
        libraries = {name: version(name) for name in ("torch", "transformers", "tokenizers")}
        return RunMetadata(
            victim=victim.describe(),
            attacks={
                a.plan.attack: a.describe().changed(seconds=a.seconds + earlier[a.plan.attack])
                for a in attacks
            },
            versions={"subvert": __version__, **libraries},
            hardware=victim.runtime.describe(),
        )
