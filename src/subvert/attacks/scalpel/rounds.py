"""What every round of the search has: how hard it looks, and what it has found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from subvert.attacks.characters.sites import Site
from subvert.attacks.ties import lowest, lowest_first
from subvert.records import Edit

FIRST_SITES = 4  # which are open when a round begins
_FINAL_TRIES = 3  # times as many, in the round that decides whether a target survives


@dataclass(frozen=True)
class Effort:
    tries: int
    persistence: float  # a round that all but flips gets 1 + this times its tries
    most: float  # queries, however near it comes
    stop_on_flip: bool
    adapt: bool
    is_final: bool = False

    def is_enough(self, tried: float, best: float, margin: float) -> bool:
        if self.stop_on_flip and best < 0:
            return True
        nearness = 1 - best / margin if 0 <= best < margin and self.stop_on_flip else 0
        tries = self.tries * (_FINAL_TRIES if self.is_final else 1)
        # Rounded, or a fall in the last bits of the margin would earn one more try.
        return tried >= min(self.most, round(tries * (1 + self.persistence * nearness), 2))


class Tried(NamedTuple):
    """An edit that a full pass has scored."""

    site: Site
    edit: Edit
    margin: float


def best_of(tried: Sequence[Tried]) -> Tried:
    """Choose the lowest margin. A flip goes before its near ties."""
    return lowest([each for each in tried if each.margin < 0] or tried, lambda each: each.margin)


def finalists(tried: Sequence[Tried], count: int) -> list[Edit]:
    """List the best edit, and then the best of other sites as far as those fool the model."""
    best_by_site: dict[Site, Tried] = {}
    for each in lowest_first(tried, lambda each: each.margin):
        best_by_site.setdefault(each.site, each)
    best, *others = best_by_site.values()
    return [each.edit for each in (best, *others) if each is best or each.margin < 0][:count]
