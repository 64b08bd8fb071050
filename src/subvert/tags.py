"""IOB tags and the entities that they spell, by the CoNLL evaluation's rules."""

from collections.abc import Sequence
from typing import NamedTuple

OUTSIDE = "O"


class Entity(NamedTuple):
    type: str
    start: int
    end: int


def split_tag(tag: str) -> tuple[str, str]:
    """`B-PER` gives ("B", "PER"). A bare tag, such as `NOUN`, is an entity of one token."""
    if tag.upper() == OUTSIDE:
        return OUTSIDE, ""
    if tag[:2].upper() in ("B-", "I-"):
        return tag[0].upper(), tag[2:]
    return "B", tag


def is_iob(tag: str) -> bool:
    """False for the extra prefixes of BIOES and BILOU."""
    return tag[:2].upper() not in ("E-", "S-", "L-", "U-")


def entities(tags: Sequence[str]) -> list[Entity]:
    """An `I-` tag that continues nothing starts an entity, so IOB1 and IO read correctly too."""
    found: list[Entity] = []
    for index, tag in enumerate(tags):
        prefix, entity_type = split_tag(tag)
        if prefix == "I" and found and found[-1].end == index and found[-1].type == entity_type:
            found[-1] = found[-1]._replace(end=index + 1)
        elif prefix != OUTSIDE:
            found.append(Entity(entity_type, index, index + 1))
    return found
