"""Errors that users can fix themselves, and helpers for their messages."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input. The message names the cause and the remedy, and is shown with no traceback."""


class ModelError(InputError):
    """A model was found, but fails to load or to answer."""


class TooMuchCleanLoss(InputError):
    """Hardening cost more clean accuracy than the user allows, so no model was written."""


class NotInstalled(InputError):
    """A dependency is missing here, or too old. A job's conda environment may still have it."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for an error message, and shorten a long list."""
    quoted = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) + rest) or "none"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(choices, 30)}."
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
