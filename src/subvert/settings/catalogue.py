"""Which attacks exist, and what each needs. Known without importing any of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from subvert.errors import InputError, unknown_name
from subvert.records import Task
from subvert.settings.attacks import AttackSettings
from subvert.settings.charmer import CharmerSettings
from subvert.settings.cwba import CwbaSettings
from subvert.settings.scalpel import ScalpelSettings
from subvert.settings.tpgd import TpgdSettings


@dataclass(frozen=True)
class AttackEntry:
    implementation: str  # module:class
    settings: type[AttackSettings]
    proxy: Literal["unused", "optional", "required"] = "unused"
    tasks: tuple[Task, ...] = tuple(Task)


ATTACKS = {
    "scalpel": AttackEntry("subvert.attacks.scalpel.attack:Scalpel", ScalpelSettings, "optional"),
    "charmer": AttackEntry(
        "subvert.attacks.charmer:Charmer", CharmerSettings, tasks=(Task.TEXT, Task.PAIR)
    ),
    "cwba": AttackEntry("subvert.attacks.cwba.attack:Cwba", CwbaSettings),
    "tpgd": AttackEntry(
        "subvert.attacks.tpgd.attack:Tpgd", TpgdSettings, "required", (Task.TEXT, Task.PAIR)
    ),
}
DEFAULT_ATTACK = "scalpel"


def attack_entry(name: str) -> AttackEntry:
    if name not in ATTACKS:
        raise unknown_name("attack", name, ATTACKS)
    return ATTACKS[name]


def resolve_attack(
    name: str, overrides: Mapping[str, Any], task: Task, has_proxy: bool
) -> AttackSettings:
    """The attack's full settings, or an error if it cannot run as asked."""
    entry = attack_entry(name)
    if task not in entry.tasks:
        raise InputError(f"{name} does not attack {task} data, only {' and '.join(entry.tasks)}.")
    if entry.proxy == "required" and not has_proxy:
        raise InputError(
            f"{name} needs a proxy: a model for the same labels, whose gradients stand in for "
            "the victim's.\nMake one with `subvert train google-bert/bert-base-uncased "
            "TRAINING_DATA --out proxy`, then add `--proxy proxy`."
        )
    return entry.settings.resolve(overrides, task, where=name)
