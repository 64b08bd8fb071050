"""Go on training a fine-tuned network, on rows beside adversarial versions of them."""

from collections.abc import Sequence

import numpy as np

from subvert.records import Edit, Example
from subvert.text import apply_edits, edits_between
from subvert.training.learner import Learner, characters_in

RowVersions = Sequence[Example]  # a clean row, and then its adversarial versions
_WARM_UP = 0.05  # the share of the run in which the learning rate rises
_CLEAN_SHARE = 1 / 3  # the clean row's share of the loss; its versions divide the rest
_COMBINED = 3  # the most texts whose edits are combined into one


class RobustTrainer:
    def __init__(self, learner: Learner, learning_rate: float, batch_size: int) -> None:
        self._learner, self._rate, self._size = learner, learning_rate, batch_size

    def train(
        self, groups: Sequence[RowVersions], start: float, end: float, rng: np.random.Generator
    ) -> None:
        """Train once on the groups. `start` and `end` place this pass in the run, from 0 to 1."""
        by_length = sorted(groups, key=lambda group: characters_in(group[0]))
        batches = [by_length[at : at + self._size] for at in range(0, len(by_length), self._size)]
        for step, index in enumerate(rng.permutation(len(batches))):
            progress = start + (end - start) * (step + 0.5) / len(batches)
            batch = batches[index]
            examples = [example for group in batch for example in group]
            weights = [share / len(batch) for group in batch for share in _shares(group)]
            answered = self._learner.answer(examples, int(rng.integers(2**31)))
            self._learner.update(answered.label_loss(weights), self._rate * rate_at(progress))


def rate_at(progress: float) -> float:
    """Give the factor on the learning rate at a point from 0 to 1: warm-up, then linear decay."""
    return max(0, min(progress / _WARM_UP, 1 - progress))


def combined(text: str, hardest: Sequence[str]) -> str:
    """Combine the edits of several texts into one, as far as they lie in different words.

    It is harder than any that a few queries find, and costs no query.
    """
    groups = [edits_between(text, version) for version in hardest]
    return apply_edits(text, in_different_words(text, groups, _COMBINED))


def in_different_words(text: str, groups: Sequence[Sequence[Edit]], most: int) -> list[Edit]:
    """Take the edits of the first groups that touch different words, from `most` at most."""

    def apart(one: Edit, other: Edit) -> bool:
        return " " in text[min(one.end, other.end) : max(one.start, other.start)]

    taken: list[Sequence[Edit]] = []
    for edits in groups:
        if all(apart(new, old) for new in edits for group in taken for old in group):
            taken.append(edits)
    return sorted(edit for group in taken[:most] for edit in group)


def _shares(group: RowVersions) -> list[float]:
    _, *versions = group
    return [_CLEAN_SHARE, *((1 - _CLEAN_SHARE) / len(versions) for _ in versions)]
