"""Find the smallest text changes that fool a transformer classifier or tagger."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from subvert.errors import InputError, TooMuchCleanLoss

if TYPE_CHECKING:
    from subvert.api import (
        attack,
        compare,
        defend,
        export,
        front_end,
        gate,
        harden,
        load,
        meaning_kept,
        measure,
        noise,
        own_words,
        replay,
        train,
        tricks,
    )
    from subvert.audit.result import Audit
    from subvert.gating.verdict import Verdict
    from subvert.hardening.result import Hardening

__version__ = "0.1.0"
__all__ = ["Audit", "Hardening", "InputError", "TooMuchCleanLoss", "Verdict"]
__all__ += ["attack", "defend", "gate", "harden", "measure", "replay", "train"]
__all__ += [
    "compare",
    "export",
    "front_end",
    "load",
    "meaning_kept",
    "noise",
    "own_words",
    "tricks",
]


def __getattr__(name: str) -> Any:
    """The API imports pandas and more, which the command's help and a job's start do without."""
    if name not in __all__:
        raise AttributeError(f"module 'subvert' has no attribute {name!r}")
    return getattr(import_module("subvert.api"), name)
