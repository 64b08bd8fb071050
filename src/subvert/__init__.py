"""Find the smallest text changes that fool a transformer classifier or tagger."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from subvert.errors import InputError

if TYPE_CHECKING:
    from subvert.api import Audit, Hardening, Verdict, attack, defend, gate, harden

__version__ = "0.1.0"
__all__ = ["Audit", "Hardening", "InputError", "Verdict", "attack", "defend", "gate", "harden"]


def __getattr__(name: str) -> Any:
    """The API imports torch, which the command's help and the workflow's planning do without."""
    if name not in __all__:
        raise AttributeError(f"module 'subvert' has no attribute {name!r}")
    return getattr(import_module("subvert.api"), name)
