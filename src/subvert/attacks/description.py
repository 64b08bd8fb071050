"""All that is known of an attack before it runs. Planning reads this, and imports no torch."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Settings

CLASSIFICATION = (Task.TEXT, Task.PAIR)
TRAINING_ROWS = "train"  # as the name of data in a workflow: those of the run's data set


@dataclass(frozen=True)
class RunInputs:
    """What one run of a workflow has to offer for prepared work."""

    tokenizer: str  # a model that has the victim's
    proxy: str | None
    proxy_rows: str | None  # the file of its training rows
    declared: Any  # the attack's settings, without the changes that a table's row makes


class Preparation(Settings):
    """Work that runs share, for which the workflow makes a rule. Its fields decide the result.

    The attack finds the file in `toolbox.prepared[rule]`. Without it, it does the work itself.
    """

    rule: ClassVar[str]
    folder: ClassVar[str]  # in the results
    writer: ClassVar[str]  # module:function, which gets this, a path and the hardware
    megabytes: ClassVar[int] = 3000
    minutes: ClassVar[int] = 60

    @classmethod
    def for_run(cls, settings: Any, run: RunInputs) -> Self | None:
        """None if the run can do without."""
        raise NotImplementedError


class Description:
    """An `Attack` is one. A heavy attack keeps its description apart, and inherits from it."""

    title: ClassVar[str] = ""  # in tables; by default, its name in the config
    Settings: ClassVar[type[AttackSettings]] = AttackSettings
    tasks: ClassVar[tuple[Task, ...]] = tuple(Task)
    needs: ClassVar[Access] = Access.SCORES  # of the victim, unless it has a proxy
    can_do_with: ClassVar[Access | None] = None  # the least, from a victim that gives no more
    proxy: ClassVar[Literal["unused", "optional", "required"]] = "unused"
    swaps_words: ClassVar[bool] = False  # so that a cap of one edit would stop it
    takes_to_label: ClassVar[bool] = True
    realistic: ClassVar[Mapping[str, Any] | None] = None  # its settings for one believable slip
    prepares: ClassVar[tuple[type[Preparation], ...]] = ()
    implementation: ClassVar[str] = ""  # a class of the module `attack` beside this one's module

    @classmethod
    def access(cls, has_proxy: bool) -> Access:
        """The level of the view that each search gets."""
        return Access.LABELS if has_proxy else cls.needs

    @classmethod
    def modules(cls) -> list[str]:
        """Those that hold the attack's code."""
        beside = [f"{cls.__module__.rpartition('.')[0]}.attack"] * bool(cls.implementation)
        return [cls.Settings.__module__, cls.__module__, *beside]

    @classmethod
    def load(cls) -> Any:
        place = f"{cls.modules()[-1]}:{cls.implementation}"
        return pkgutil.resolve_name(place) if cls.implementation else cls


class WordsDescription(Description):
    tasks, swaps_words = CLASSIFICATION, True
