"""Run the Python file that the user names, and take a model from it."""

import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from subvert.errors import InputError, ModelError, first_line, listing
from subvert.identity.files import file_digest
from subvert.identity.function_file import FunctionFile
from subvert.storage.cache import digest


class _Neighbours:
    """Makes the modules beside one of the user's files importable, for one folder at a time.

    A baseline's folder may hold modules with the same names as the candidate's.
    """

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._set_aside: dict[Path, dict[str, ModuleType]] = {}

    def use(self, folder: Path) -> None:
        if folder == (old := self._folder) and str(folder) in sys.path:
            return
        if old is not None:
            names = [name for name, each in list(sys.modules.items()) if _is_in(old, name, each)]
            self._set_aside[old] = {name: sys.modules.pop(name) for name in names}
            with suppress(ValueError):
                sys.path.remove(str(old))
        sys.modules.update(self._set_aside.pop(folder, {}))
        sys.path.insert(0, str(folder))  # as when Python runs the file
        self._folder = folder


def _is_in(folder: Path, name: str, module: ModuleType) -> bool:
    """Tell whether a module lies in the folder itself, and not in an environment below it."""
    top, known = folder / name.partition(".")[0], getattr(module, "__dict__", {})
    places = [known["__file__"]] if known.get("__file__") else known.get("__path__", ())
    return top.name != "subvert" and any(str(place).startswith(str(top)) for place in places)


_NEIGHBOURS = _Neighbours()


def among_its_neighbours(
    named: FunctionFile, function: Callable[[Any], Any]
) -> Callable[[Any], Any]:
    """Wrap a function so that it can import the modules beside its file when it is called."""
    folder = named.path.resolve().parent

    def call(texts: Any) -> Any:
        _NEIGHBOURS.use(folder)
        return function(texts)

    return call


def imported(named: FunctionFile) -> Any:
    path = named.path
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if not named.attribute:
        raise InputError(f"Name the function in {path}, as in {path}:predict.")
    module = _module(path.resolve(), file_digest(path))
    try:
        model = attrgetter(named.attribute)(module)
    except AttributeError:
        defined = [
            name
            for name, value in vars(module).items()
            if getattr(value, "__module__", "") == module.__name__
        ]
        hint = f" It defines {listing(defined)}." if defined else ""
        raise InputError(f"{path} has no {named.attribute!r}.{hint}") from None
    if not (callable(model) or isinstance(model, tuple)):
        raise InputError(
            f"{named.attribute} in {path} is a {type(model).__name__}, which cannot be called. "
            "Name a function from a list of texts to their answers."
        )
    return model


@cache
def _module(path: Path, content: str) -> ModuleType:
    """Run the file as a module with a unique name, since a baseline's may be called the same."""
    spec = spec_from_file_location(f"subvert_user_{digest(str(path), content)}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    _NEIGHBOURS.use(path.parent)
    try:
        # Compile the source, as cached bytecode would hide an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[spec.name]
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f", at line {lines[-1]}" if lines else ""
        raise ModelError(
            f"{path.name} failed as it was imported{where}: {type(error).__name__}: "
            f"{first_line(error)}"
        ) from error
    return module
