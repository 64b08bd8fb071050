"""Set up one attack against one victim, and run it over many targets."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from subvert.attacks.base import Toolbox
from subvert.attacks.catalogue import ATTACKS, DEFAULT_ATTACK, attacks_that
from subvert.attacks.characters.settings import EditSettings
from subvert.errors import InputError, listing
from subvert.models.checkpoints.card import ModelCard
from subvert.models.checkpoints.identity import same_weights
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.models.victims.victim import Victim
from subvert.models.views.access import Constraint
from subvert.records import Access, Outcome, Target
from subvert.runner.needed_parts import KeepsNeededParts
from subvert.runner.plan import AttackPlan
from subvert.runner.referee import Referee
from subvert.storage.metadata import AttackRecord

SAME_CHECKPOINT = "The proxy is the victim's own checkpoint, so this is not a black-box result."
MEANING_REQUIRED = "Only texts that pass the meaning check count as successes."
ANSWERS_CHANGE = (
    "The model's answers do not repeat: it gave two answers to the same text. A search can stop on "
    "such a fluke, so no survivor is proof of robustness. Turn its sampling or dropout off."
)


class PreparedAttack:
    def __init__(
        self,
        plan: AttackPlan,
        victim: Victim,
        proxy: Classifier | None = None,
        prepared: Mapping[str, Path] | None = None,
        announce: Callable[[str], None] = lambda message: None,
        keeps_needed: bool = False,
    ) -> None:
        description = ATTACKS[plan.attack]
        proxy = None if description.proxy == "unused" else proxy
        if proxy is victim:
            raise ValueError(
                "the proxy must be loaded separately, so that its passes are not the victim's"
            )
        if proxy is not None:
            proxy.labels = proxy_labels(proxy, victim)
        self.plan, self._victim, self._proxy = plan, victim, proxy
        self._access = description.access(has_proxy=proxy is not None)
        if description.can_do_with and description.can_do_with <= victim.access:
            self._access = min(self._access, victim.access)
        if self._access > victim.access:
            raise InputError(
                f"{plan.attack} needs the victim's {self._access.name.lower()}, and {victim.name} "
                f"gives only {victim.access.name.lower()}. Give {DEFAULT_ATTACK} a proxy, "
                f"or use {attacks_that(lambda a: (a.can_do_with or a.needs) <= victim.access)}."
            )
        wants_gradients = self._access is Access.GRADIENTS
        white_box = victim if wants_gradients and isinstance(victim, Classifier) else None
        self._toolbox = Toolbox(victim.runtime, white_box, proxy, prepared or {}, announce)
        self._toolbox.keeps_spaces = victim.head.keeps_spaces
        self.attack = attack = description.load()(plan.settings, self._toolbox)
        self.meaning = constraint_of(plan, victim.runtime)
        if keeps_needed and not isinstance(plan.settings, EditSettings):  # those have `protect`
            self.meaning = KeepsNeededParts(self.meaning)
        self._referee = Referee(
            victim, plan.attack, attack, self._access, plan.budget, plan.seed, self.meaning
        )
        self.seconds = 0.0

    def run(
        self,
        targets: Iterable[Target],
        predictions: Mapping[Target, str] | None = None,
        queries: Mapping[Target, int] | None = None,
    ) -> Iterator[Outcome]:
        """Attack the targets, and yield each outcome as soon as its search ends.

        `predictions` holds the victim's answers to clean texts, where they are already known.
        `queries` holds how many queries an earlier search has spent on each target.
        """
        started = time.perf_counter()
        # Texts of similar length run together, which keeps padding low.
        by_length = sorted(targets, key=lambda t: len(t.text) + len(t.context or ""), reverse=True)
        known, spent = predictions or {}, queries or {}
        searches = (self._referee.judge(t, known.get(t), spent.get(t, 0)) for t in by_length)
        yield from self._victim.runtime.scheduler().run(searches)
        elapsed = time.perf_counter() - started
        self.seconds += elapsed - self.attack.finish()

    def collect_hardest(self) -> Mapping[Target, tuple[str, ...]]:
        """Return a mapping that each later search fills with the hardest texts that it tried."""
        self._referee.hardest = {}
        return self._referee.hardest

    def describe(self) -> AttackRecord:
        """Collect the metadata that is stored beside this attack's outcomes."""
        proxy = self._proxy
        meaning = self.plan.meaning
        caveats = []
        if proxy is not None and same_weights(proxy.fingerprint, self._victim.fingerprint):
            caveats.append(SAME_CHECKPOINT)
        if meaning:
            caveats.append(MEANING_REQUIRED)
        stand_ins = self._toolbox.notes.get("stand_ins", {})
        caveats += [
            f"The attack used {ours} in place of {original}."
            for original, ours in stand_ins.items()
        ]
        caveats += self._toolbox.caveats
        if not self._victim.answers_repeat:
            caveats.append(ANSWERS_CHANGE)
        if unusable := self._victim.unusable_answers:
            caveats.append(
                f"Edited texts got {listing(sorted(unusable), 3)}, which is not a label of the "
                "data. They do not count as withstood. If it is one, name all with `labels`."
            )
        return AttackRecord(
            settings=self.plan.settings.plain(),
            changed_settings=self.plan.settings.changes(self.plan.task),
            answers_repeat=self._victim.answers_repeat,
            budget=self.plan.budget.plain(),
            seed=self.plan.seed,
            access=self._access.name.lower(),
            proxy=proxy.describe() if proxy else None,
            keep_meaning=meaning and meaning.plain(),
            caveats=caveats,
            seconds=self.seconds,
        ).changed(**self._toolbox.notes)


def constraint_of(plan: AttackPlan, runtime: Runtime) -> Constraint | None:
    """Open the meaning check, if the plan asks for it."""
    if plan.meaning is None:
        return None
    # Imported late, because its part-of-speech tagger imports NLTK, which is slow.
    from subvert.meaning.check import MeaningCheck

    return MeaningCheck(plan.meaning, runtime)


def proxy_labels(proxy: ModelCard | Classifier, victim: ModelCard | Victim) -> tuple[str, ...]:
    """Return the proxy's labels as the victim spells them. Raise InputError if the two differ."""
    if proxy.head.tasks != victim.head.tasks:
        raise InputError(
            f"Of {victim.name} and its proxy {proxy.name}, only one is a tagger. "
            "Use a proxy for the same task as the victim."
        )
    names = victim.tag_names if isinstance(victim, Victim) else {}
    if (labels := victim.head.proxy_labels(proxy.labels, victim.labels, names)) is None:
        raise InputError(
            f"The proxy and the victim name their labels differently: {proxy.name} has "
            f"{listing(proxy.labels)}, and {victim.name} has {listing(victim.labels)}.\n"
            "Train the proxy on data with the victim's names, or edit id2label in its config.json."
        )
    return labels
