"""Checked examples, and seeded samples of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from subvert.records import Example, Task


@dataclass(frozen=True)
class Corpus:
    source: str
    task: Task
    examples: Sequence[Example]
    declared_labels: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # the source's name for each one read
    unread_columns: tuple[str, ...] = ()
    has_labels: bool = True  # whether the source has a column for them
    minus_ones: frozenset[int] = frozenset()  # rows that are unlabelled by -1, not by a gap
    caveats: tuple[str, ...] = ()  # what was guessed in reading it
    keeps_all_types: bool = False  # whether entities count even if the model lacks their type

    def sample(self, limit: int | None, seed: int) -> "Corpus":
        """Draw rows in a seeded random order. A larger sample starts with any smaller one."""
        order = np.random.default_rng(seed).permutation(len(self.examples))[:limit]
        return replace(self, examples=[self.examples[index] for index in order])

    def labelled(self) -> "Corpus":
        return replace(self, examples=[e for e in self.examples if e.label or e.tags])

    def without(self, other: "Corpus") -> "Corpus":
        """Drop the rows whose text is also in the other corpus, since public splits overlap."""
        taken = set(map(_wording, other.examples))
        return replace(self, examples=[e for e in self.examples if _wording(e) not in taken])

    def overview(self) -> list[str]:
        """Say what was read, for a command to print."""
        columns = ", ".join(f"{role} = {name}" for role, name in self.columns.items())
        return [f"Data: {self.source} ({len(self.examples)} rows)", f"Columns: {columns}"]

    def reading(self) -> list[str]:
        """Say what was read, and what was guessed."""
        return [*self.overview(), *self.caveats]

    def used_labels(self) -> set[str]:
        """Collect the labels or, in tagging, the tags that occur."""
        labels = {example.label for example in self.examples if example.label is not None}
        return labels.union(*(example.tags for example in self.examples))


def _wording(example: Example) -> str:
    return " ".join(f"{example.context or ''} {example.text}".casefold().split())
