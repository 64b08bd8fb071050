"""One rule for near ties: values that rounding alone could part are equal, and the first wins.

Many edits give the model the same tokens, or all but the same. Where a device rounds by the
batch, the last bits would otherwise choose among them.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subvert.tasks.goal import CERTAIN

Item = TypeVar("Item")

# A share of the largest value, so that the scale of a model's logits decides nothing. It is about
# ten times what another batch can move a float32 margin.
_RELATIVE_TOLERANCE = 2e-5
# Logarithms and cosines have the same unit for every model, so these are absolute.
LOG_TOLERANCE = 1e-4
COSINE_TOLERANCE = 1e-6


def lowest(items: Iterable[Item], key: Callable[[Item], float]) -> Item:
    listed = list(items)
    return listed[first_highest(-np.array([key(item) for item in listed]))]


def lowest_first(
    items: Iterable[Item], key: Callable[[Item], float], tolerance: float | None = None
) -> list[Item]:
    """Sort the items. Those within the tolerance of a group's lowest keep the order given."""
    listed = list(items)
    values = [key(item) for item in listed]
    floors, floor, tolerance = {}, -np.inf, tolerance or _tolerance_for(values)
    for value in sorted(values):
        floors[value] = floor = value if value > floor + tolerance else floor
    return [listed[index] for index in sorted(range(len(listed)), key=lambda i: floors[values[i]])]


def first_highest(values: NDArray[np.floating], tolerance: float | None = None) -> int:
    return int((values >= values.max() - (tolerance or _tolerance_for(values))).argmax())


def is_lower(value: float, other: float) -> bool:
    return value < other - _tolerance_for((value, other))


def _tolerance_for(values: ArrayLike) -> float:
    sizes = np.abs(values)
    are_measured = np.isfinite(sizes) & (sizes != CERTAIN)
    return _RELATIVE_TOLERANCE * sizes.max(initial=0, where=are_measured)
