"""One rule for near ties: values that rounding alone could part are equal, and the first wins.

Many edits give the model the same tokens, or all but the same. Where a device rounds by the
batch, the last bits would otherwise choose among them.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Item = TypeVar("Item")

# About ten times what a batch can move a float32 logit. Among values that are all under 1, it
# shrinks with the largest, or a model with tiny logits would seem to answer all texts alike.
TOLERANCE = 1e-4
COSINE_TOLERANCE = 1e-6


def lowest(items: Iterable[Item], key: Callable[[Item], float]) -> Item:
    listed = list(items)
    return listed[first_highest(-np.array([key(item) for item in listed]))]


def lowest_first(
    items: Iterable[Item], key: Callable[[Item], float], tolerance: float = TOLERANCE
) -> list[Item]:
    """Sorted, but those within the tolerance of a group's lowest keep the order given."""
    listed = list(items)
    values = [key(item) for item in listed]
    floors, floor, tolerance = {}, -np.inf, _scaled(tolerance, values)
    for value in sorted(values):
        floors[value] = floor = value if value > floor + tolerance else floor
    return [listed[index] for index in sorted(range(len(listed)), key=lambda i: floors[values[i]])]


def first_highest(values: NDArray[np.floating]) -> int:
    return int((values >= values.max() - _scaled(TOLERANCE, values)).argmax())


def is_lower(value: float, other: float) -> bool:
    return value < other - _scaled(TOLERANCE, (value, other))


def _scaled(tolerance: float, values: ArrayLike) -> float:
    sizes = np.abs(values)
    return tolerance * min(1.0, sizes.max(initial=0, where=np.isfinite(sizes)))
