"""Classes by name: ours, and those that other packages offer through an entry point."""

import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from typing import Generic, TypeVar

from subvert.errors import InputError, first_line, unknown_name

Kind = TypeVar("Kind")


class Registry(Generic[Kind]):
    """A class is imported only when it is asked for. A name that subvert has stays subvert's."""

    def __init__(self, noun: str, base: type[Kind], ours: Mapping[str, str]) -> None:
        """`ours` has each one's module and class, within the package `subvert.{noun}s`."""
        self._noun, self._base, self._group = noun, base, f"subvert.{noun}s"
        self.ours = {name: f"{self._group}.{place}" for name, place in ours.items()}

    def __iter__(self) -> Iterator[str]:
        return iter({**self.ours, **_installed(self._group, tuple(sys.path))})

    def working(self) -> dict[str, type[Kind]]:
        """A plug-in that does not load stops only those who ask for it by name."""
        found = {}
        for name in self:
            with suppress(*[InputError] * (name not in self.ours)):
                found[name] = self[name]
        return found

    def __getitem__(self, name: str) -> type[Kind]:
        if name in self.ours:
            return pkgutil.resolve_name(self.ours[name])
        if (place := _installed(self._group, tuple(sys.path)).get(name.lower())) is None:
            raise unknown_name(self._noun, name, self)
        failure = f"Cannot load the {self._noun} {name} from {place}"
        try:
            found = pkgutil.resolve_name(place)
        except Exception as error:
            raise InputError(f"{failure}: {first_line(error)}") from error
        if not (isinstance(found, type) and issubclass(found, self._base)):
            raise InputError(
                f"{failure}: the entry point must name a subclass of "
                f"{self._group}.base.{self._noun.title()}."
            )
        return found


@cache
def _installed(group: str, search_path: tuple[str, ...]) -> dict[str, str]:
    return {p.name.lower(): f"{p.module}:{p.attr}" for p in entry_points(group=group)}
