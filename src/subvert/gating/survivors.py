"""What a gate knows of each attacked target: whether it survived, and whether that is proven."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from subvert.gating.pairing import ATTACKED, CLEAN
from subvert.gating.rules import Results
from subvert.reporting.one_edit import trusted_share


class UnderAttack(NamedTuple):
    """One model's results under attack. Each array is (targets,)."""

    results: Results
    labels: NDArray[np.object_]
    broken: NDArray[np.bool_]  # right on the clean text, and no survivor
    broken_late: NDArray[np.bool_]  # withstood the search, and fell to verification
    # Each target's place in the random order of verification. None unless the cap is one edit.
    places: NDArray[np.int64] | None
    may_be_misled: bool = False  # whether its search may have missed what another would find
    trusted: float = 1.0  # the share of its proven survivors that is left after a screen's misses

    @classmethod
    def of(cls, targets: pd.DataFrame, places: NDArray[np.int64] | None) -> "UnderAttack":
        """Read a table of `pairing.target_results`.

        Under one edit only verification proves a survivor. Under any other cap nothing can, so
        a search that ran to its end has to do.
        """
        survived = targets[ATTACKED].to_numpy(bool)
        proof = ~targets["out_of_queries"] if places is None else targets["verified"].notna()
        results = Results(
            rows=targets["row"].to_numpy(),
            counted=survived,
            proven=survived & proof.to_numpy(bool),
            possible=survived | (targets["untried"] | targets["error"]).to_numpy(bool),
        )
        late = ~survived & targets["in_the_sample"].to_numpy(bool)
        broken = ~survived & targets[CLEAN].to_numpy(bool)
        labels, trusted = targets["label"].to_numpy(object), trusted_share(targets["verified"])
        return cls(results, labels, broken, late, places, trusted=trusted)

    def with_results(self, **arrays: NDArray[np.bool_]) -> "UnderAttack":
        return self._replace(results=self.results._replace(**arrays))  # type: ignore[arg-type]

    def beside(self, baseline: "UnderAttack") -> Results:
        """Give the results to compare with a baseline's.

        Verification is stronger than a search. So a target that only verification broke shows no
        regression unless the baseline withstood verification there. If the baseline's search may
        have been misled, that holds of every broken target.
        """
        unverified = baseline.results.counted & ~baseline.results.proven
        excused = (self.broken if baseline.may_be_misled else self.broken_late) & unverified
        return self.results._replace(possible=self.results.possible | excused)
