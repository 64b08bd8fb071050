"""Describe an attack without loading it, so that planning a run does not import torch."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from subvert.records import Access, Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.base import Settings

CLASSIFICATION = (Task.TEXT, Task.PAIR)
# In a workflow, a setting that names data can take this value to mean the run's own training rows.
TRAINING_ROWS = "train"


@dataclass(frozen=True)
class RunInputs:
    """Holds the parts of a workflow's run on which a `Preparation` may depend."""

    tokenizer: str  # the name of a model that has the victim's tokenizer
    proxy: str | None
    proxy_rows: str | None  # the file of the proxy's training rows
    declared: Any  # the attack's settings, without the changes that a table's row makes


class Preparation(Settings):
    """Describes work that several runs share, for which the workflow makes a rule.

    The fields must determine the result. The attack finds the resulting file in
    `toolbox.prepared[rule]`, and does the work itself if there is none.
    """

    rule: ClassVar[str]
    folder: ClassVar[str]  # where its files go, inside the results folder
    writer: ClassVar[str]  # "module:function", called with this object, a path and the hardware
    megabytes: ClassVar[int] = 3000
    minutes: ClassVar[int] = 60

    @classmethod
    def for_run(cls, settings: Any, run: RunInputs) -> Self | None:
        """Return the work that this run needs, or None if it needs none."""
        raise NotImplementedError


class Description:
    """Declares an attack's settings, tasks and needs.

    Every `Attack` inherits from this class. An attack that is slow to import keeps its description
    in a separate module, and names its own class in `implementation`.
    """

    title: ClassVar[str] = ""  # shown in tables; by default, its name in the config
    Settings: ClassVar[type[AttackSettings]] = AttackSettings
    tasks: ClassVar[tuple[Task, ...]] = tuple(Task)
    needs: ClassVar[Access] = Access.SCORES  # from the victim; with a proxy, it gets labels only
    can_do_with: ClassVar[Access | None] = None  # a lower access that it accepts if it must
    proxy: ClassVar[Literal["unused", "optional", "required"]] = "unused"
    swaps_words: ClassVar[bool] = False  # if true, a cap of one edit would stop it
    takes_to_label: ClassVar[bool] = True
    realistic: ClassVar[Mapping[str, Any] | None] = None  # its settings for one believable slip
    prepares: ClassVar[tuple[type[Preparation], ...]] = ()
    # The name of the attack's class, in the module `attack` of the same package as the description.
    implementation: ClassVar[str] = ""

    @classmethod
    def access(cls, has_proxy: bool) -> Access:
        """Return the level of access to the victim that each search gets."""
        return Access.LABELS if has_proxy else cls.needs

    @classmethod
    def modules(cls) -> list[str]:
        """List the modules that hold the attack's code. The implementation's comes last."""
        modules = [cls.Settings.__module__, cls.__module__]
        if cls.implementation:
            modules.append(f"{cls.__module__.rpartition('.')[0]}.attack")
        return modules

    @classmethod
    def load(cls) -> Any:
        """Import and return the attack's class."""
        import_path = f"{cls.modules()[-1]}:{cls.implementation}"
        return pkgutil.resolve_name(import_path) if cls.implementation else cls


class WordsDescription(Description):
    """Describes an attack that replaces whole words, in single texts and pairs."""

    tasks, swaps_words = CLASSIFICATION, True
