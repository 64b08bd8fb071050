"""The threats to a filter: an attacker edits the flagged texts, and the others get one slip."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from subvert.records import Outcome, Target
from subvert.runner.prepared_attack import PreparedAttack


class FilterAttack(PreparedAttack):
    """An attack on the flagged texts. Its outcomes for the others are those of `slips`."""

    def __init__(self, slips: PreparedAttack, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._slips = slips

    def run(
        self,
        targets: Iterable[Target],
        predictions: Mapping[Target, str] | None = None,
        queries: Mapping[Target, int] | None = None,
    ) -> Iterator[Outcome]:
        targets, positive, before = list(targets), self._victim.positive, self._slips.seconds
        yield from super().run([t for t in targets if t.label == positive], predictions, queries)
        for outcome in self._slips.run([t for t in targets if t.label != positive], predictions):
            yield replace(outcome, attack=self.plan.attack)
        self.seconds += self._slips.seconds - before
