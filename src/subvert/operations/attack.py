"""Attack one victim on some rows. All that can be refused is refused before `run`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from subvert.attacks.catalogue import (
    ATTACKS,
    DEFAULT_ATTACK,
    DEFAULT_FOR_LABELS,
    FOR_HARMLESS_TEXTS,
    SLIPS_FOR_LABELS,
    VERIFIER,
    attacks_that,
    cheapest_first,
)
from subvert.attacks.characters.settings import NEEDED_PARTS, EditSettings
from subvert.data.corpus import Corpus
from subvert.errors import InputError
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.models.victims.victim import Victim
from subvert.noisy_text.settings import IN_A_FILTERS_AUDIT, IN_AN_AUDIT
from subvert.operations.clean_answers import clean_answers
from subvert.operations.model_kinds import GivenModel
from subvert.operations.opening import open_proxy, open_victim
from subvert.operations.options import AttackOptions
from subvert.operations.source import Source
from subvert.operations.terminal import Terminal
from subvert.records import Access, Edit, Outcome, Target
from subvert.runner.filter_attack import FilterAttack
from subvert.runner.journal import Journal
from subvert.runner.plan import AttackPlan
from subvert.runner.prepared_attack import PreparedAttack
from subvert.runner.resuming import ResumedRun
from subvert.runner.verification import Verification
from subvert.settings.run import Budget
from subvert.storage.metadata import RunMetadata
from subvert.tasks.catalogue import ROWS

_MAX_TIMED = 8  # targets that are attacked first, to estimate the time
_SLIPS_FOR_A_SLOW_FUNCTION = 100  # for each harmless text, if the function gives only labels


def open_with_rows(
    model: GivenModel,
    data: Source | Corpus,
    options: AttackOptions,
    runtime: Runtime,
    proxy: Classifier | None = None,
) -> tuple[Victim, Corpus]:
    """Open the victim and read its rows. Each depends on the other.

    The rows tell whether a function is a tagger, and the victim tells which columns to read.
    """
    source = data if isinstance(data, Source) else None
    rows = data.as_named if isinstance(data, Source) else data
    rows_are_tagged = bool(rows and rows.has_labels and ROWS[rows.task].head.per_token)
    text = source.text_with_spans if source else None
    gives_spans = None if text is None else model.gives_spans(text)
    victim = open_victim(model, options, runtime, proxy, rows_are_tagged or bool(gives_spans))
    if gives_spans is not None:  # that took one call
        victim.tally.forward += 1
    corpus = data.for_model(victim) if isinstance(data, Source) else data
    model.check_rows(corpus, source)
    return victim, corpus


class AttackOperation:
    def __init__(
        self,
        model: GivenModel,
        data: Source | Corpus,
        options: AttackOptions,
        proxy: GivenModel | None = None,
        labels_known: Sequence[str] | bool = (),
        plans: Sequence[AttackPlan] = (),
        may_be_filter: bool = False,
        with_slips: bool = True,
        asks_sample: bool = True,
    ) -> None:
        """Open the models, and ask the victim about the clean rows.

        The order of the victim's labels is not checked if they equal `labels_known`, or if that is
        True. `plans` take the place of the attacks that the options name. With
        `may_be_filter`, --positive leaves the attacks only the flagged texts, and the others get
        one slip, or none without `with_slips`. Without `asks_sample`, a clean row is asked about
        only when it is attacked.
        """
        if options.verify in ("screen", "exact") and not options.allows_one_edit:
            raise InputError(
                f"--verify {options.verify} tries every single edit, so it needs --max-edits 1 "
                "or --preset realistic."
            )
        if proxy is not None and {ATTACKS[a].proxy for a in options.attack} == {"unused"}:
            raise InputError(
                f"{', '.join(options.attack)} uses no proxy. "
                f"Drop --proxy, or use {attacks_that(lambda attack: attack.proxy != 'unused')}."
            )
        self.options, runtime = options, Runtime.choose(options)
        self.proxy = None
        if proxy is not None:
            self.proxy = open_proxy(proxy, runtime, options.rule)
        victim, self.corpus = open_with_rows(model, data, options, runtime, self.proxy)
        self.victim = victim
        if victim.access is Access.GRADIENTS:  # then nothing here waits for the clean answers
            plans = plans or self._plans(options)
        trusted = labels_known is True or (labels_known and victim.labels == labels_known)
        self.clean = clean_answers(victim, self.corpus, options, not trusted, asks_sample)
        self._with_slips = with_slips
        self.is_filter = may_be_filter and self._has_a_filters_rows()
        self.plans = plans or self._plans(self._with_share_of_calls())

    @property
    def attackers_targets(self) -> Sequence[Target]:
        """List the targets that the plans attack, which for a filter are the flagged ones."""
        positive = self.victim.positive
        return [t for t in self.clean.targets if not self.is_filter or t.label == positive]

    @property
    def verification(self) -> Verification | None:
        """Set up verification under the attacks' rules, or give None if they make many edits."""
        is_the_check = [plan.attack for plan in self.plans] == [VERIFIER]
        return self._check if self.options.allows_one_edit or is_the_check else None

    @cached_property
    def _check(self) -> Verification:
        options = self.options
        budget, slips_only = options.part(Budget), options.preset is not None
        keeps = options.positive is not None
        return Verification(
            self.victim, self.plans, options.verify, budget, slips_only, keeps_needed=keeps
        )

    def run(
        self,
        journal: Journal,
        request: Mapping[str, Any],
        terminal: Terminal,
        prepared: Mapping[str, Path] | None = None,
    ) -> None:
        """Attack, going on from a journal of the same `request`."""
        clean, note = self.clean, terminal.note
        prepare: Callable[..., PreparedAttack] = PreparedAttack
        if self.is_filter:
            slips = PreparedAttack(self._slip_plan(), self.victim, self.proxy)
            prepare = partial(FilterAttack, slips)
        keeps_needed = self.options.positive is not None
        attacks = [
            prepare(plan, self.victim, self.proxy, prepared, note, keeps_needed)
            for plan in self.plans
        ]
        run = ResumedRun(
            journal, request, clean.targets, self.options.worst_case, clean.predictions
        )
        if run.outcomes:
            note(f"Going on from {len(run.outcomes)} finished outcomes")
        waiting = run.left(attacks[0], clean.first_right)
        timed = waiting[: min(_MAX_TIMED, 1 + len(waiting) // 5)]
        if timed and terminal.shows_progress:
            for attack in attacks:
                list(run.run(attack, timed))
            seconds = sum(a.seconds * len(run.left(a, clean.first_right)) for a in attacks)
            note(
                f"Time estimate: {_roughly(seconds / len(timed))}, from {len(timed)} of the targets"
            )
        for attack in attacks:
            rest = run.left(attack, clean.targets)
            list(terminal.track(run.run(attack, rest), attack.plan.attack, len(rest)))
        self._run, self._attacks = run, attacks

    @property
    def outcomes(self) -> list[Outcome]:
        """Give the outcomes as they stand, after `run` and any verification."""
        return self._run.outcomes

    def metadata(self) -> RunMetadata:
        metadata = self._run.metadata(self.victim, self._attacks)
        check = self.verification
        return metadata.changed(verification=check.describe()) if check else metadata

    def verify(
        self, terminal: Terminal, targets: Sequence[Target] | None = None, at_random: bool = True
    ) -> None:
        """Verify the survivors among the targets, or else the sample that an audit takes."""
        if (check := self.verification) is None or self.options.verify == "none":
            return
        among = check.shuffled(self.attackers_targets) if targets is None else targets
        survivors = check.survivors(self._run.outcomes, among)
        if targets is None:
            survivors = survivors[: check.sample_size(survivors)]
        if waiting := check.affordable(survivors, self._calls_for_later()):
            checked = self._run.revise(check.run(waiting, at_random))
            list(terminal.track(checked, "verifying survivors", len(waiting)))

    def try_edits(self, edits: Mapping[Target, Sequence[Edit]]) -> None:
        """Ask the victim about one edited text for each of some survivors, and keep its flips."""
        if edits:
            survivors = self._check.survivors(self._run.outcomes, edits)
            list(self._run.revise(self._check.try_edits(edits, survivors)))

    def _has_a_filters_rows(self) -> bool:
        """Tell whether some rows are to be flagged, and the goal asks for no attack on the rest."""
        options, labels = self.options, {t.label for t in self.clean.targets if t.label}
        if options.positive is None or self.clean.mapping is None:
            return False
        if self.victim.positive not in labels and not (options.from_label or options.to_label):
            rows, flagged = len(self.clean.sample.examples), self.victim.positive
            remedy = "Raise --limit" if rows < len(self.clean.all_rows.examples) else "Add some"
            raise InputError(
                f"None of these {rows:,} rows is {flagged}, so there is no recall to measure. "
                f"{remedy}. To get harmless texts flagged instead, add --to-label {flagged}."
            )
        return self.victim.positive in labels and not (options.from_label and len(labels) > 1)

    @property
    def _has_scores(self) -> bool:
        return bool(self.proxy) or self.victim.access > Access.LABELS

    def _slip_plan(self) -> AttackPlan:
        budget = self.plans[0].budget
        if not self._with_slips:  # the referee then records only their clean answers
            budget = budget.changed(max_queries=0)
        if not (self._has_scores or self.victim.is_cheap or budget.max_queries is not None):
            budget = budget.changed(max_queries=_SLIPS_FOR_A_SLOW_FUNCTION)
        options = self.options.changed(
            preset="realistic", settings=FOR_HARMLESS_TEXTS, keep_meaning=False
        )
        name = DEFAULT_ATTACK if self._has_scores else SLIPS_FOR_LABELS
        return options.plan(name, self.corpus.task, self.proxy is not None).changed(budget=budget)

    def _plans(self, options: AttackOptions) -> list[AttackPlan]:
        for_labels = SLIPS_FOR_LABELS if options.preset else DEFAULT_FOR_LABELS
        usual = DEFAULT_ATTACK if self._has_scores else for_labels
        names = list(dict.fromkeys(options.attack or [usual]))
        options.check_overrides(names)
        ordered = cheapest_first(names) if options.worst_case else names
        if options.positive is not None:
            able = [name for name in names if issubclass(ATTACKS[name].Settings, EditSettings)]
            protected = {name: NEEDED_PARTS | options.settings.get(name, {}) for name in able}
            options = options.changed(settings=options.settings | protected)
        return [options.plan(name, self.corpus.task, self.proxy is not None) for name in ordered]

    def _calls_for_noise(self) -> int:
        """Count the noisy texts of an audit whose calls are capped."""
        disguises = len(IN_A_FILTERS_AUDIT.pairs) if self.is_filter else 0
        rows = len(self.clean.sample.examples) if self.options.noise else 0
        return (IN_AN_AUDIT.draws + disguises) * rows

    def _calls_for_later(self) -> int:
        """Count the texts that an audit sends after its attacks: noise, and a tagger's counts."""
        rows, targets = len(self.clean.sample.examples), len(self.clean.targets)
        for_counts = rows + targets if ROWS[self.corpus.task].counts else 0
        return for_counts + self._calls_for_noise()

    def _with_share_of_calls(self) -> AttackOptions:
        """Share a cap on calls equally among the searches, so that none starves the others."""
        victim, options, clean = self.victim, self.options, self.clean
        if victim.max_calls is None or options.max_queries:
            return options
        searched = set(clean.targets if self._with_slips else self.attackers_targets)
        searches = max(
            1, len(searched.intersection(clean.first_right)) * max(1, len(options.attack))
        )
        left = victim.max_calls - victim.tally.forward - self._calls_for_noise()
        share = left // searches - 1  # one more call confirms a success
        if share <= 0:
            return options
        caveat = f"max_calls allows {share} queries per target. More queries may break more."
        self.clean = replace(clean, caveats=[*clean.caveats, caveat])
        return options.changed(max_queries=share)


def _roughly(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    count, unit = (seconds / 60, "minute") if seconds < 5400 else (seconds / 3600, "hour")
    return f"about {round(count)} {unit}{'s' if round(count) > 1 else ''}"
