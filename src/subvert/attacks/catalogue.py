"""List the attacks. No other code outside an attack's own folder names one."""

from collections.abc import Callable, Iterable

from subvert.attacks.description import Description
from subvert.errors import InputError
from subvert.settings.registry import Registry

# For each recipe of TextAttack that subvert lacks, the attack that makes the most similar changes.
NEAREST_TO_RECIPE = {
    **dict.fromkeys(("a2t", "hotflip", "kuleshov"), "textfooler"),
    **dict.fromkeys(("alzantot", "faster-alzantot", "iga", "leap"), "pso"),
    **dict.fromkeys(("checklist", "input-reduction", "morpheus", "seq2sick")),
    "bad-characters": "zeroe",
    "clare": "bae",
    "pruthi": "scalpel --preset realistic",
    "textbugger": "deepwordbug",
}

# The cheapest come first, roughly by their seconds per sentence in docs/benchmarks.md.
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
    hints={
        recipe: "It is a recipe of TextAttack. "
        + (f"The nearest in subvert is {nearest}." if nearest else "subvert has none like it.")
        for recipe, nearest in NEAREST_TO_RECIPE.items()
    },
)
DEFAULT_ATTACK = "scalpel"
DEFAULT_FOR_LABELS = "zeroe"  # the default for a victim that gives only labels and has no proxy
SLIPS_FOR_LABELS = "exhaustive"  # replaces that default under a preset that allows one slip
# A filter's harmless texts are many, and few are near its threshold. So the search for a slip gives
# up early, unless it comes close.
FOR_HARMLESS_TEXTS = {DEFAULT_ATTACK: {"first_tries": 5, "persistence": 8.0}}
VERIFIER = "exhaustive"  # tries every edit of a survivor
# The default attack's search for edits to train on.
HARD_EDITS = "subvert.attacks.scalpel.hard_edits:HardEdits"


def cheapest_first(names: Iterable[str]) -> list[str]:
    """Sort attacks by cost. Those from other packages come last, since their cost is unknown."""
    ranks = {name: rank for rank, name in enumerate(ATTACKS.ours)}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))


def attacks_that(test: Callable[[type[Description]], bool]) -> str:
    """Name the built-in attacks that pass the test, as "a or b", for advice in a message."""
    return " or ".join(name for name in ATTACKS.ours if test(ATTACKS[name]))


def check_goal(name: str, to_label: str | None) -> None:
    if not ATTACKS[name].takes_to_label and to_label is not None:
        raise InputError(
            f"{name} cannot aim for a chosen label. Drop --to-label, or use {DEFAULT_ATTACK}."
        )
