"""Define the base class of attacks, what a search is given, and what it returns."""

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

if TYPE_CHECKING:  # Planning a workflow imports users' attacks, and should not wait for torch.
    from subvert.models.hardware.runtime import Runtime
    from subvert.models.victims.classifier import Classifier
    from subvert.models.views.access import LabelView

View = TypeVar("View", bound="LabelView")

# What a search returns: edits that break the target, or None if it found none. A search that has
# ruled out every single edit returns a `Verified` instead, which says how it did so.
Proposal: TypeAlias = Sequence[Edit] | Verified | None


class NothingToEdit(Exception):
    """Signals that the text has nothing that this attack can edit. The target is skipped."""


@dataclass(frozen=True)
class Case(Generic[View]):
    """Holds what one search needs: its target, its view of the victim and its random numbers."""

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
    """Holds the models and files that an attack may use while it sets itself up."""

    runtime: Runtime
    white_box: Classifier | None = None  # the victim, if the attack may use its gradients
    proxy: Classifier | None = None
    prepared: Mapping[str, Path] = field(default_factory=dict)  # files made by workflow rules
    announce: Callable[[str], None] = lambda message: None
    notes: dict[str, Any] = field(default_factory=dict)  # stored with the outcomes
    caveats: list[str] = field(default_factory=list)  # printed with the results
    keeps_spaces: bool = False  # whether the task forbids edits that add or remove spaces

    def require_white_box(self) -> Classifier:
        if self.white_box is None:
            raise PermissionError("this attack has not declared access to the victim's gradients")
        return self.white_box

    def require_proxy(self) -> Classifier:
        if self.proxy is None:
            raise PermissionError("this attack was given no proxy")
        return self.proxy

    def stand_in(self, ours: str, original: str) -> None:
        """Record that `ours` replaces a paper's resource, for the metadata and the footnotes."""
        self.notes.setdefault("stand_ins", {})[original] = ours

    @contextmanager
    def one_off(self, name: str) -> Iterator[None]:
        """Announce work that is done once for a model, and time it separately from the attack."""
        self.announce(f"Preparing {name}; this is cached")
        started = time.perf_counter()
        yield
        self.notes.setdefault("one_off_seconds", {})[name] = time.perf_counter() - started


class Attack(Description, ABC, Generic[View]):
    """Searches for edits that break a target.

    Many searches run on one instance at once, so it must keep nothing about a target on `self`.
    """

    # The runner uses these two to name the kind of each edit, such as a look-alike or a wrong key.
    lookalikes: Mapping[str, str] = MappingProxyType({})
    keyboard_layout: str = "auto"

    def __init__(self, settings: Any, toolbox: Toolbox) -> None:
        self.settings = settings

    @abstractmethod
    def search(self, case: Case[View]) -> Search[Proposal]:
        """Return edits that break the target, or None. The runner checks them."""

    def admits(self, case: Case[View], text: str) -> bool:
        """Say whether the attack's own limits let this text count, if it fools the victim."""
        return True

    def finish(self) -> float:
        """Wrap up after a run, and return the seconds of that run that went on one-off work."""
        return 0.0
