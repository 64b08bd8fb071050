"""Run the Python file that the user names, and take a model from it."""

import sys
import traceback
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from subvert.errors import InputError, ModelError, first_line, listing
from subvert.identity.files import file_digest
from subvert.identity.function_file import FunctionFile


def imported(named: FunctionFile) -> Any:
    path = named.path
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if not named.attribute:
        raise InputError(f"Name the function in {path}, as in {path}:predict.")
    module = _module(path.resolve(), file_digest(path))
    try:
        found = attrgetter(named.attribute)(module)
    except AttributeError:
        own = [
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        raise InputError(
            f"{path} has no {named.attribute!r}." + f" It defines {listing(own)}." * bool(own)
        ) from None
    if not (callable(found) or isinstance(found, tuple)):
        raise InputError(
            f"{named.attribute} in {path} is a {type(found).__name__}, which cannot be called. "
            "Name a function from a list of texts to their answers."
        )
    return found


@cache
def _module(path: Path, content: str) -> ModuleType:
    """Under a name of its own, since a baseline's file may be called the same."""
    spec = spec_from_file_location(f"subvert_user_{content}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    sys.path.insert(0, str(path.parent))  # as when Python runs it
    try:
        # From the source: cached bytecode would hide an edit made within the same second.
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
