"""Find classes by name: subvert's own, and those that plug-ins offer through an entry point."""

import pkgutil
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Generic, TypeVar

from subvert.errors import InputError, first_line, unknown_name

Kind = TypeVar("Kind")


class Registry(Generic[Kind]):
    """Classes by name, each imported when first asked for. Plug-ins cannot replace built-ins."""

    def __init__(
        self, noun: str, base: type[Kind], ours: Mapping[str, str], hints: Mapping[str, str] = {}
    ) -> None:
        """`ours` maps each built-in name to its module and class within `subvert.{noun}s`.

        `hints` has advice for names that users may know from elsewhere.
        """
        self._hints = hints
        self._noun, self._base, self._group = noun, base, f"subvert.{noun}s"
        self.ours = {name: f"{self._group}.{place}" for name, place in ours.items()}

    def __iter__(self) -> Iterator[str]:
        return iter({**self.ours, **_installed(self._group, tuple(sys.path))})

    def working(self) -> dict[str, type[Kind]]:
        """Load every class. A broken plug-in is left out, and fails only when it is named."""
        classes = {}
        for name in self:
            try:
                classes[name] = self[name]
            except InputError:
                if name in self.ours:
                    raise
        return classes

    def __getitem__(self, name: str) -> type[Kind]:
        if name in self.ours:
            return pkgutil.resolve_name(self.ours[name])
        if (place := _installed(self._group, tuple(sys.path)).get(name.lower())) is None:
            if hint := self._hints.get(name.lower()):
                raise InputError(f"Unknown {self._noun} {name!r}. {hint}")
            raise unknown_name(self._noun, name, self)
        failure = f"Cannot load the {self._noun} {name} from {place}"
        try:
            plug_in = pkgutil.resolve_name(place)
        except Exception as error:
            raise InputError(f"{failure}: {first_line(error)}") from error
        if not (isinstance(plug_in, type) and issubclass(plug_in, self._base)):
            raise InputError(
                f"{failure}: the entry point must name a subclass of "
                f"{self._group}.base.{self._noun.title()}."
            )
        return plug_in


@cache
def _installed(group: str, search_path: tuple[str, ...]) -> dict[str, str]:
    """List a group's entry points. `search_path` is only a key, so a new sys.path is searched."""
    return {p.name.lower(): f"{p.module}:{p.attr}" for p in entry_points(group=group)}
