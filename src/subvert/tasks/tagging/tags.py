"""Tags and the entities that they spell, by the CoNLL evaluation's rules.

One rule reads IO, IOB1, IOB2, IOE, BIOES and BILOU: a token joins the entity before it if both
have one type, the earlier tag leaves its entity open, and the later one continues an entity.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

OUTSIDE = "O"
UNTYPED = "entity"  # the type of `B` and `I` with nothing after them
_PLACES = dict(zip("BIESLUM", "BIESESI", strict=True))  # BILOU's and BMES's letters as BIOES's
_PLACE = f"(?P<place>[{''.join(_PLACES)}])"
_PREFIXED = regex.compile(rf"(?is){_PLACE}[-_](?P<type>.+)")
_SUFFIXED = regex.compile(rf"(?is)(?P<type>.+)[-_]{_PLACE}")
_ALONE = regex.compile(rf"(?i){_PLACE}(?P<type>)")


class Entity(NamedTuple):
    type: str
    start: int
    end: int


class Tag(NamedTuple):
    place: str  # in its entity: B (begin), I (inside), E (end), S (single), or O (outside)
    type: str = ""
    guessed: bool = False  # true if its name has no prefix to give its place

    @property
    def leaves_open(self) -> bool:
        return self.place in "BI"

    @property
    def continues(self) -> bool:
        return self.place in "IE"

    def __str__(self) -> str:
        """Spell the tag with a prefix, so that it means the same beside any other tags."""
        return f"{self.place}-{self.type}" if self.type else OUTSIDE


@lru_cache(maxsize=256)
def read_tags(names: tuple[str, ...]) -> Mapping[str, Tag]:
    """Work out what each tag means. That of a bare one, such as `PER`, depends on the others.

    Among bare tags and an `O`, a run of one tag is an entity. With no `O`, as with parts of
    speech, each token is one. A lone bare tag among prefixed ones stands for a missing `O`.
    """
    outside = {name: Tag(OUTSIDE) for name in names if name.upper() == OUTSIDE}
    rest = set(names) - outside.keys()
    placed = _placed(rest)
    bare = rest - placed.keys()
    if placed and len(bare) == 1 and not outside:
        return {**placed, bare.pop(): Tag(OUTSIDE, guessed=True)}
    place = "I" if outside and not placed else "S"
    return {**outside, **placed, **{name: Tag(place, name, guessed=True) for name in bare}}


def entity_types(names: Iterable[str]) -> list[str]:
    return sorted({tag.type for tag in read_tags(tuple(names)).values()} - {""})


def entities(tags: Sequence[str]) -> list[Entity]:
    meanings = read_tags(tuple(sorted(set(tags))))
    return entities_of([meanings[tag] for tag in tags])


def entities_of(tags: Sequence[Tag]) -> list[Entity]:
    spelt: list[Entity] = []
    before = Tag(OUTSIDE)
    for index, tag in enumerate(tags):
        if before.leaves_open and tag.continues and before.type == tag.type:
            spelt[-1] = Entity(tag.type, spelt[-1].start, index + 1)
        elif tag.type:
            spelt.append(Entity(tag.type, index, index + 1))
        before = tag
    return spelt


def places(length: int) -> str:
    """Spell the BIOES prefix of each token of an entity."""
    return "S" if length == 1 else f"B{'I' * (length - 2)}E"


def _placed(names: set[str]) -> dict[str, Tag]:
    """Read the tags that name their place. `E-MAIL` beside `NAME`, or `S` beside `V`, does not."""
    for pattern in (_PREFIXED, _SUFFIXED, _ALONE):
        placed = {
            name: Tag(_PLACES[match["place"].upper()], match["type"] or UNTYPED)
            for name in names
            if (match := pattern.fullmatch(name))
        }
        spare = len(names) - len(placed)
        opens = any(tag.leaves_open for tag in placed.values())
        if not spare or (opens and (pattern is _PREFIXED or spare == 1 < len(placed))):
            return placed
    return {}
