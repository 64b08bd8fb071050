"""The disguised copies of a training row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subvert.operations.disguising import Disguise
from subvert.records import Example
from subvert.tasks.catalogue import with_text

_COPIES_OF_A_FLAGGED_ROW = 3  # such rows are few, and they are the ones that attackers disguise


@dataclass(frozen=True)
class DisguisedRows:
    disguises: Sequence[Disguise] = ()
    positive: str | None = None

    def copies(self, row: Example, seed: int) -> list[Example]:
        """Disguise a row of any class, or the model would take the disguise itself for a label."""
        count = _COPIES_OF_A_FLAGGED_ROW if row.label == self.positive else 1
        order = np.random.default_rng([seed, row.row]).permutation(len(self.disguises))
        return [with_text(row, self.disguises[at].apply(row.text, seed)) for at in order[:count]]
