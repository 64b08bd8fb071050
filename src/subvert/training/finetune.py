"""The loop of fine-tuning: its batches and its learning rate."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from subvert.records import Example
from subvert.training.checkpoints import Checkpoints
from subvert.training.learner import Learner, characters_in

ShowSteps = Callable[[int, int], None]  # steps done, steps in all
_WARM_UP = 0.1  # the share of the steps in which the learning rate rises
_SORTED_TOGETHER = 50  # batches sorted by length together: little padding, and still mixed


def fine_tune(
    learner: Learner,
    batches: Iterator[tuple[list[Example], int]],
    steps: int,
    rate: float,
    checkpoints: Checkpoints,
    progress: ShowSteps,
) -> float:
    """Train for `steps` steps, going on from any checkpoint, and return the mean loss."""
    state = checkpoints.restore(learner) or {"steps": 0, "loss": 0.0}
    warm_up = math.ceil(_WARM_UP * steps)
    for step, (batch, seed) in islice(enumerate(batches), state["steps"], steps):
        share = min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))
        state = {"steps": step + 1, "loss": state["loss"] + learner.step(batch, rate * share, seed)}
        checkpoints.save_if_due(learner, state)
        progress(step + 1, steps)
    return state["loss"] / steps


def shuffled_batches(
    examples: Sequence[Example], size: int, seed: int
) -> Iterator[tuple[list[Example], int]]:
    """Yield batches of similar lengths for ever, each with a seed for its dropout."""
    span = size * min(_SORTED_TOGETHER, max(1, len(examples) // (4 * size)))
    for epoch in count():
        rng = np.random.default_rng([seed, epoch])
        order = [examples[index] for index in rng.permutation(len(examples))]
        for start in range(0, len(order), span):
            order[start : start + span] = sorted(order[start : start + span], key=characters_in)
        for start in rng.permutation(range(0, len(order), size)):
            yield order[start : start + size], int(rng.integers(2**31))
