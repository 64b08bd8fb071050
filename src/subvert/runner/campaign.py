"""One attack, prepared against one victim, run over many targets."""

import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from subvert import __version__
from subvert.attacks.base import Attack, Toolbox
from subvert.data.tagging import proxy_tags
from subvert.errors import InputError, listing
from subvert.models.card import ModelCard
from subvert.models.classifier import Classifier
from subvert.models.identity import same_weights
from subvert.models.victim import Victim
from subvert.records import Access, Outcome, Target, Task
from subvert.runner.referee import Referee
from subvert.settings.attacks import AttackSettings
from subvert.settings.catalogue import attack_entry
from subvert.settings.metrics import MeaningSettings
from subvert.settings.run import Budget

SAME_CHECKPOINT = "The proxy is the victim's own checkpoint, so this is not a black-box result."
MEANING_REQUIRED = "Only texts that pass the meaning check count as successes."
ANSWERS_CHANGE = (
    "The model's answers do not repeat: it gave two answers to the same text. A search can stop on "
    "such a fluke, so no survivor is proof of robustness. Turn its sampling or dropout off."
)


@dataclass(frozen=True)
class Plan:
    """All that decides an outcome, but for the models and the target."""

    attack: str
    settings: AttackSettings
    budget: Budget = field(default_factory=Budget)
    seed: int = 0
    meaning: MeaningSettings | None = None  # the check that a success must also pass


class Campaign:
    def __init__(
        self,
        plan: Plan,
        victim: Victim,
        proxy: Classifier | None = None,
        prepared: Mapping[str, Path] | None = None,
        announce: Callable[[str], None] = lambda message: None,
    ) -> None:
        entry = attack_entry(plan.attack)
        attack_class: type[Attack[Any]] = pkgutil.resolve_name(entry.implementation)
        proxy = None if entry.proxy == "unused" else proxy
        if proxy is victim:
            raise ValueError("load the proxy apart from the victim, so that its passes count apart")
        if proxy is not None:
            align_labels(proxy, victim)
        self.plan, self._victim, self._proxy = plan, victim, proxy
        self._access = attack_class.access(has_proxy=proxy is not None)
        if self._access > victim.access:
            raise InputError(
                f"{plan.attack} needs the victim's {self._access.name.lower()}, and {victim.name} "
                f"gives only {victim.access.name.lower()}. Give scalpel a proxy, or use "
                + ("zeroe." if victim.access is Access.LABELS else "deepwordbug or charmer.")
            )
        wants_gradients = self._access is Access.GRADIENTS
        white_box = victim if wants_gradients and isinstance(victim, Classifier) else None
        self._toolbox = Toolbox(victim.runtime, white_box, proxy, prepared or {}, announce)
        self._attack = attack = attack_class(plan.settings, self._toolbox)
        meaning = None
        if plan.meaning is not None:
            from subvert.metrics.meaning import MeaningCheck  # its tagger imports NLTK

            meaning = MeaningCheck(plan.meaning, victim.runtime)
        self._referee = Referee(
            victim, plan.attack, attack, self._access, plan.budget, plan.seed, meaning
        )
        self._task = Task.TAGGING if victim.is_tagger else Task.TEXT
        self.seconds = 0.0

    def run(
        self, targets: Iterable[Target], predictions: Mapping[Target, str] | None = None
    ) -> Iterator[Outcome]:
        """Outcomes in the order that they end. `predictions` are clean answers already had."""
        started = time.perf_counter()
        # Texts of like length run together, which keeps padding low.
        by_length = sorted(targets, key=lambda t: len(t.text) + len(t.context or ""), reverse=True)
        if by_length and by_length[0].context is not None:
            self._task = Task.PAIR
        searches = (self._referee.judge(t, (predictions or {}).get(t)) for t in by_length)
        yield from self._victim.runtime.scheduler().run(searches)
        elapsed = time.perf_counter() - started
        self.seconds += elapsed - self._attack.finish()

    def describe(self) -> dict[str, Any]:
        """What is stored about this attack beside its outcomes."""
        proxy = self._proxy
        same = proxy is not None and same_weights(proxy.fingerprint, self._victim.fingerprint)
        stand_ins = self._toolbox.notes.get("stand_ins", {})
        caveats = [f"In place of {original}: {ours}." for original, ours in stand_ins.items()]
        caveats += [ANSWERS_CHANGE] * (not self._victim.answers_repeat)
        if unusable := self._victim.unusable_answers:
            caveats.append(
                f"Edited texts got {listing(sorted(unusable), 3)}, which is no label of the data. "
                "They do not count as withstood. If it is a label, name them all with `labels`."
            )
        meaning = self.plan.meaning
        return {
            "settings": self.plan.settings.plain(),
            "changed_settings": self.plan.settings.changes(self._task),
            "answers_repeat": self._victim.answers_repeat,
            "budget": self.plan.budget.plain(),
            "seed": self.plan.seed,
            "access": self._access.name.lower(),
            "proxy": self._proxy.describe() if self._proxy else None,
            "keep_meaning": meaning and meaning.plain(),
            "caveats": [SAME_CHECKPOINT] * same + [MEANING_REQUIRED] * bool(meaning) + caveats,
            "seconds": self.seconds,
            **self._toolbox.notes,
        }


def run_metadata(victim: Victim, campaigns: Iterable[Campaign]) -> dict[str, Any]:
    libraries = {name: version(name) for name in ("torch", "transformers", "tokenizers")}
    return {
        "victim": victim.describe(),
        "attacks": {campaign.plan.attack: campaign.describe() for campaign in campaigns},
        "versions": {"subvert": __version__, **libraries},
        "hardware": victim.runtime.describe(),
    }


def check_proxy(proxy: ModelCard | Classifier, victim: ModelCard | Victim) -> None:
    if proxy.is_tagger != victim.is_tagger:
        raise InputError(f"Of {victim.name} and its proxy {proxy.name}, only one is a tagger.")
    names = victim.tag_names if isinstance(victim, Victim) else {}
    if victim.is_tagger and proxy_tags(proxy.labels, victim.labels, names):
        return  # their schemes may differ
    if sorted(map(str.casefold, proxy.labels)) != sorted(map(str.casefold, victim.labels)):
        raise InputError(
            f"The proxy and the victim name their labels differently: {proxy.name} has "
            f"{listing(proxy.labels)}, and {victim.name} has {listing(victim.labels)}.\n"
            "Train the proxy on data with the victim's names, or edit id2label in its config.json."
        )


def align_labels(proxy: Classifier, victim: Victim) -> None:
    """Spell the proxy's labels as the victim does. Their order stays the proxy's own."""
    check_proxy(proxy, victim)
    if victim.is_tagger and (tags := proxy_tags(proxy.labels, victim.labels, victim.tag_names)):
        proxy.labels = tags
        return
    spelling = {label.casefold(): label for label in victim.labels}
    proxy.labels = tuple(
        label if label in victim.labels else spelling[label.casefold()] for label in proxy.labels
    )
