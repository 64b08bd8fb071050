"""T-PGD's tests: Student's t-test between its figure and each other attack's, on one victim."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import ttest_ind_from_stats

from subvert.reporting.cells import Cell

LEVEL, MARK = 0.05, "†"


def legend(attack: str) -> str:
    return (
        f"{MARK} marks a figure that differs from that of {attack} on the same victim, at "
        f"p < {LEVEL} in Student's two-sample t-test, with no correction for the number of tests."
    )


def tested(cell: Cell, reference: Cell) -> Cell:
    p = p_value(cell.values, reference.values)
    if p is None:
        return cell
    return cell._replace(numbers={**cell.numbers, "_p": p})


def p_value(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Run Student's t-test. Returns None if there are too few values, or all are the same."""
    if min(len(first), len(second)) < 2 or np.ptp([*first, *second]) == 0:
        return None
    if np.ptp(first) == np.ptp(second) == 0:
        # As with none against all. There is no t, so this is the exact permutation test.
        splits = math.comb(len(first) + len(second), len(first))
        return (2 if len(first) == len(second) else 1) / splits
    summaries = [n for v in (first, second) for n in (np.mean(v), np.std(v, ddof=1), len(v))]
    return float(ttest_ind_from_stats(*summaries).pvalue)
