"""What an attack is given, and what it gives back."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from subvert.batching import Search
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.models.views import LabelView
from subvert.records import Access, Edit, Span, Target

View = TypeVar("View", bound=LabelView)

Proposal: TypeAlias = Sequence[Edit] | None


class NothingToEdit(Exception):
    """The text offers this attack no place to work. The target is recorded as skipped."""


@dataclass(frozen=True)
class Case(Generic[View]):
    """One target, for one search."""

    target: Target
    focus: Span  # the entity, or the whole text
    victim: View
    rng: np.random.Generator

    @property
    def text(self) -> str:
        return self.target.text


@dataclass
class Toolbox:
    """What an attack may use while it prepares."""

    runtime: Runtime
    white_box: Classifier | None = None  # the victim, for an attack with its gradients
    proxy: Classifier | None = None
    prepared: Mapping[str, Path] = field(default_factory=dict)  # files made by workflow rules
    announce: Callable[[str], None] = lambda message: None
    notes: dict[str, Any] = field(default_factory=dict)  # stored with the outcomes

    def require_white_box(self) -> Classifier:
        if self.white_box is None:
            raise PermissionError("this attack has not declared access to the victim's gradients")
        return self.white_box

    def require_proxy(self) -> Classifier:
        if self.proxy is None:
            raise PermissionError("this attack was given no proxy")
        return self.proxy

    @contextmanager
    def one_off(self, name: str) -> Iterator[None]:
        """Work done once per model, which is timed apart from the attack."""
        self.announce(f"Preparing {name}; this is cached")
        started = time.perf_counter()
        yield
        self.notes.setdefault("one_off_seconds", {})[name] = time.perf_counter() - started


class Attack(ABC, Generic[View]):
    """Holds nothing about any one target: many searches run on one attack at once."""

    lookalikes: Mapping[str, str] = MappingProxyType({})  # by character, if it has glyph vectors

    @abstractmethod
    def __init__(self, settings: Any, toolbox: Toolbox) -> None: ...

    @classmethod
    @abstractmethod
    def access(cls, has_proxy: bool) -> Access:
        """The level of the view that each search gets."""

    @abstractmethod
    def search(self, case: Case[View]) -> Search[Proposal]:
        """Edits that break the target, or None. The runner checks them."""

    def finish(self) -> float:
        """Called after each run. Returns the seconds of it that went on one-off work."""
        return 0.0
