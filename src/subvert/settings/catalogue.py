"""Which attacks exist, and what each needs. Ours are known without importing any of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from math import inf
from typing import Any, Literal

from subvert.errors import InputError, first_line, unknown_name
from subvert.records import Task
from subvert.settings import baselines
from subvert.settings.attacks import AttackSettings
from subvert.settings.charmer import CharmerSettings
from subvert.settings.cwba import CwbaSettings
from subvert.settings.scalpel import ScalpelSettings
from subvert.settings.tpgd import TpgdSettings

ENTRY_POINT_GROUP = "subvert.attacks"
_EVERY_TASK, _CLASSES = tuple(Task), (Task.TEXT, Task.PAIR)


@dataclass(frozen=True)
class AttackEntry:
    implementation: str  # module:class
    settings: type[AttackSettings]
    proxy: Literal["unused", "optional", "required"] = "unused"
    tasks: tuple[Task, ...] = _EVERY_TASK


def _ours(
    implementation: str,
    settings: type[AttackSettings],
    tasks: tuple[Task, ...] = _CLASSES,
    proxy: Literal["unused", "optional", "required"] = "unused",
) -> AttackEntry:
    return AttackEntry(f"subvert.attacks.{implementation}", settings, proxy, tasks)


# Cheapest first, roughly by their seconds a sentence in docs/benchmarks.md.
ATTACKS = {
    "deepwordbug": _ours(
        "words.deepwordbug:DeepWordBug", baselines.DeepWordBugSettings, _EVERY_TASK
    ),
    "zeroe": _ours("zeroe:Zeroe", baselines.ZeroeSettings, _EVERY_TASK),
    "bert-attack": _ours("words.bert_attack:BertAttack", baselines.BertAttackSettings),
    "textfooler": _ours("words.textfooler:TextFooler", baselines.TextFoolerSettings),
    "scalpel": _ours("scalpel.attack:Scalpel", ScalpelSettings, _EVERY_TASK, "optional"),
    "bae": _ours("words.bae:Bae", baselines.BaeSettings),
    "pwws": _ours("words.pwws:Pwws", baselines.PwwsSettings),
    "tpgd": _ours("tpgd.attack:Tpgd", TpgdSettings, proxy="required"),
    "cwba": _ours("cwba.attack:Cwba", CwbaSettings, _EVERY_TASK),
    "pso": _ours("words.pso:Pso", baselines.PsoSettings),
    "charmer": _ours("charmer:Charmer", CharmerSettings),
    "gbda": _ours("gbda.attack:Gbda", baselines.GbdaSettings, proxy="optional"),
}
DEFAULT_ATTACK = "scalpel"
WORD_ATTACKS = ("bert-attack", "textfooler", "bae", "pwws", "tpgd", "pso", "gbda")


def attack_entry(name: str) -> AttackEntry:
    if name in ATTACKS:
        return ATTACKS[name]
    installed = {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}
    if name.lower() not in installed:
        raise unknown_name("attack", name, [*ATTACKS, *installed])
    return _installed_entry(installed[name.lower()])


def cheapest_first(names: Iterable[str]) -> list[str]:
    """Attacks from other packages come last, since their cost is unknown."""
    ranks = {name: rank for rank, name in enumerate(ATTACKS)}
    return sorted(names, key=lambda name: ranks.get(name, inf))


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


def _installed_entry(point: EntryPoint) -> AttackEntry:
    try:
        attack = point.load()
        tasks = tuple(map(Task, attack.tasks))
        return AttackEntry(f"{point.module}:{point.attr}", attack.Settings, attack.proxy, tasks)
    except Exception as error:
        raise InputError(
            f"Cannot load the attack {point.name} from {point.value}: {first_line(error)}\n"
            "The entry point must name a subclass of subvert.attacks.base.Attack."
        ) from error
