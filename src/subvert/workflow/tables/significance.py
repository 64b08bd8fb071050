"""Compare two runs on one victim by a paired test, on the targets that both have."""

from typing import NamedTuple

import numpy as np
import pandas as pd

LEVEL, MARK = 0.05, "†"
TEST = (
    f"a paired permutation test at p < {LEVEL}, on the rows that the two share. Edits and text "
    "quality are compared on the targets that both broke"
)
_EXACT_ROWS = 13  # up to this many, every assignment of signs is tried
_BATCHES, _BATCH = 10, 1000


class Difference(NamedTuple):
    total: float  # the first run's values minus the second's
    p: float


def legend(attack: str) -> str:
    return (
        f"{MARK} marks a figure that differs from that of {attack} on the same victim, in a "
        f"paired permutation test at p < {LEVEL}, with no correction for the number of tests."
    )


def paired_difference(first: pd.Series, second: pd.Series) -> Difference | None:
    """Test two runs' values, indexed by row and entity. Return None if they share no target.

    The entities of a sentence tend to fail together, so the test flips the sign of a whole row.
    With one target per row and values of 0 or 1, it is McNemar's exact test.
    """
    shared = (first - second).dropna()
    if shared.empty:
        return None
    by_row = shared.groupby(level="row").sum().to_numpy()
    changes = by_row[by_row != 0]
    total, size = float(changes.sum()), len(changes)
    least = abs(total) - 1e-9 * np.abs(changes).sum()  # sums in another order round differently
    if size <= _EXACT_ROWS:
        signs = (np.arange(2**size)[:, None] >> np.arange(size) & 1) * 2 - 1  # (2**size, size)
        return Difference(total, float(np.mean(np.abs(signs @ changes) >= least)))
    rng = np.random.default_rng(0)
    sums = [rng.choice([-1.0, 1.0], (_BATCH, size)) @ changes for _ in range(_BATCHES)]
    return Difference(total, float(((np.abs(sums) >= least).sum() + 1) / (_BATCHES * _BATCH + 1)))
