"""Which attacks exist. No other code outside an attack's own folder names one."""

from collections.abc import Callable, Iterable

from subvert.attacks.description import Description
from subvert.errors import InputError
from subvert.settings.registry import Registry

# Cheapest first, roughly by their seconds a sentence in docs/benchmarks.md.
ATTACKS = Registry(
    "attack",
    Description,
    {
        "deepwordbug": "deepwordbug.description:DeepWordBugDescription",
        "zeroe": "zeroe.description:ZeroeDescription",
        "bert-attack": "bert_attack.description:BertAttackDescription",
        "textfooler": "textfooler.description:TextFoolerDescription",
        "scalpel": "scalpel.description:ScalpelDescription",
        "bae": "bae.description:BaeDescription",
        "pwws": "pwws.description:PwwsDescription",
        "tpgd": "tpgd.description:TpgdDescription",
        "cwba": "cwba.description:CwbaDescription",
        "pso": "pso.description:PsoDescription",
        "charmer": "charmer.description:CharmerDescription",
        "gbda": "gbda.description:GbdaDescription",
        "exhaustive": "exhaustive.description:ExhaustiveDescription",
    },
)
DEFAULT_ATTACK = "scalpel"
DEFAULT_FOR_LABELS = "zeroe"  # with no proxy
SLIPS_FOR_LABELS = "exhaustive"  # likewise, under a preset that allows one slip
VERIFIER = "exhaustive"  # tries every edit of a survivor
WITHOUT_GRADIENTS = ("charmer", "exhaustive")  # the first that takes the task checks a hardening
HARD_EDITS = "subvert.attacks.scalpel.hard_edits:HardEdits"  # the default attack's, for training


def cheapest_first(names: Iterable[str]) -> list[str]:
    """Attacks from other packages come last, since their cost is unknown."""
    ranks = {name: rank for rank, name in enumerate(ATTACKS.ours)}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))


def attacks_that(test: Callable[[type[Description]], bool]) -> str:
    """Ours, for advice in a message."""
    return " or ".join(name for name in ATTACKS.ours if test(ATTACKS[name]))


def check_goal(name: str, to_label: str | None) -> None:
    if not ATTACKS[name].takes_to_label and to_label is not None:
        raise InputError(
            f"{name} only moves away from a label. Drop --to-label, or use {DEFAULT_ATTACK}."
        )
