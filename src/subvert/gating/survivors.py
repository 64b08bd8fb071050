"""What a gate knows of each attacked target: whether it survived, and whether that is proven."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from subvert.gating.pairing import ATTACKED
from subvert.gating.rules import Results


class UnderAttack(NamedTuple):
    """One model's results under attack. Each array is (targets,)."""

    results: Results
    labels: NDArray[np.object_]
    broken_late: NDArray[np.bool_]  # withstood the search, and fell to verification
    # Each target's place in the random order of verification. None unless the cap is one edit.
    places: NDArray[np.int64] | None

    @classmethod
    def of(cls, targets: pd.DataFrame, places: NDArray[np.int64] | None) -> "UnderAttack":
        """Read a table of `pairing.target_results`.

        Under one edit only verification proves a survivor. Under any other cap nothing can, so
        a search that ran to its end has to do.
        """
        survived = targets[ATTACKED].to_numpy(bool)
        proof = ~targets["out_of_queries"] if places is None else targets["verified"]
        results = Results(
            rows=targets["row"].to_numpy(),
            counted=survived,
            proven=survived & proof.to_numpy(bool),
            possible=survived | (targets["untried"] | targets["error"]).to_numpy(bool),
        )
        late = ~survived & targets["in_the_sample"].to_numpy(bool)
        return cls(results, targets["label"].to_numpy(object), late, places)

    def with_results(self, **arrays: NDArray[np.bool_]) -> "UnderAttack":
        return self._replace(results=self.results._replace(**arrays))  # type: ignore[arg-type]

    def beside(self, baseline: "UnderAttack") -> Results:
        """Give the results to compare with a baseline's.

        Verification is stronger than a search. So a target that only verification broke shows no
        regression unless the baseline withstood verification there.
        """
        excused = self.broken_late & baseline.results.unsettled
        return self.results._replace(possible=self.results.possible | excused)
