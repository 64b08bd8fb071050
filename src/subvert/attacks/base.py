"""What an attack is given, and what it gives back."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np

from subvert.attacks.description import Description
from subvert.records import Edit, Span, Target, Verified
from subvert.scheduling.scheduler import Search

if TYPE_CHECKING:  # planning a workflow imports users' attacks, and should not wait for torch
    from subvert.models.classifier import Classifier
    from subvert.models.runtime import Runtime
    from subvert.models.views import LabelView

View = TypeVar("View", bound="LabelView")

# A search that has tried every single edit in vain says how it has.
Proposal: TypeAlias = Sequence[Edit] | Verified | None


class NothingToEdit(Exception):
    """The text offers this attack no place to work. The target is recorded as skipped."""


@dataclass(frozen=True)
class Case(Generic[View]):
    """One target, for one search."""

    target: Target
    focus: Span  # the entity, or as much of the text as the model reads
    victim: View
    rng: np.random.Generator
    diagnostics: dict[str, float] = field(default_factory=dict)  # stored with the outcome
    sight: Span | None = None  # the part of the text that the model reads, if not all of it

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
    caveats: list[str] = field(default_factory=list)  # printed with the results
    keeps_spaces: bool = False  # whether the victim's task lets no edit change them

    def require_white_box(self) -> Classifier:
        if self.white_box is None:
            raise PermissionError("this attack has not declared access to the victim's gradients")
        return self.white_box

    def require_proxy(self) -> Classifier:
        if self.proxy is None:
            raise PermissionError("this attack was given no proxy")
        return self.proxy

    def stand_in(self, ours: str, original: str) -> None:
        """Record a substitute for a paper's resource, for the metadata and tables' footnotes."""
        self.notes.setdefault("stand_ins", {})[original] = ours

    @contextmanager
    def one_off(self, name: str) -> Iterator[None]:
        """Work done once per model, which is timed apart from the attack."""
        self.announce(f"Preparing {name}; this is cached")
        started = time.perf_counter()
        yield
        self.notes.setdefault("one_off_seconds", {})[name] = time.perf_counter() - started


class Attack(Description, ABC, Generic[View]):
    """Holds nothing about any one target: many searches run on one attack at once."""

    lookalikes: Mapping[str, str] = MappingProxyType({})  # by character, if it has glyph vectors
    keyboard_layout: str = "auto"  # by which its edits are named

    def __init__(self, settings: Any, toolbox: Toolbox) -> None:
        self.settings = settings

    @abstractmethod
    def search(self, case: Case[View]) -> Search[Proposal]:
        """Edits that break the target, or None. The runner checks them."""

    def admits(self, case: Case[View], text: str) -> bool:
        """Whether the attack's own limits let this text count, should it fool the victim."""
        return True

    def finish(self) -> float:
        """Called after each run. Returns the seconds of it that went on one-off work."""
        return 0.0
