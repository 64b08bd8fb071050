"""Attack one model on one set of rows. All that can be refused is refused before `run`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from subvert import disk
from subvert.data.examples import Corpus
from subvert.errors import InputError, first_line
from subvert.jobs.folder import Folder
from subvert.jobs.models import Model, open_network, open_victim
from subvert.jobs.request import audit_request
from subvert.jobs.source import Source
from subvert.jobs.survey import Survey, survey
from subvert.jobs.terminal import Terminal
from subvert.metrics.measure import check_metric
from subvert.models.black_box import BlackBox
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.models.victim import Victim
from subvert.records import Access, Status
from subvert.runner.campaign import Campaign, Plan
from subvert.runner.resuming import ResumedRun
from subvert.settings.audit import AuditSettings
from subvert.settings.catalogue import (
    DEFAULT_ATTACK,
    attack_entry,
    cheapest_first,
    resolve_attack,
)
from subvert.settings.run import Budget
from subvert.tables.audit.result import Audit
from subvert.tables.audit.summary import opening_lines

_WITHOUT_GRADIENTS = {Access.SCORES: "deepwordbug", Access.LABELS: "zeroe"}
_MOST_TIMED = 8  # targets, whose outcomes are kept


class AuditJob:
    def __init__(
        self,
        model: Model,
        data: Source | Corpus,
        settings: AuditSettings,
        out: Path,
        proxy: Model | None = None,
        terminal: Terminal | None = None,
        labels_known: Sequence[str] = (),
    ) -> None:
        """A victim whose labels are `labels_known` is trusted to have them in the right order."""
        self._settings, self._terminal = settings, terminal or Terminal()
        if proxy is not None and {attack_entry(a).proxy for a in settings.attack} == {"unused"}:
            raise InputError(
                f"{', '.join(settings.attack)} uses no proxy. "
                "Drop --proxy, or use scalpel, tpgd or gbda."
            )
        runtime = Runtime.choose(settings)
        self._proxy = None if proxy is None else open_network(proxy, runtime, settings.threshold)
        self.victim = victim = open_victim(model, settings, runtime, self._proxy)
        corpus = data.for_model(victim) if isinstance(data, Source) else data
        if victim.access is Access.GRADIENTS:  # then nothing here waits for the clean answers
            self._plans(corpus, settings.budget)
        trusted = bool(labels_known) and victim.labels == tuple(labels_known)
        self.survey = survey(victim, corpus, settings, check_order=not trusted)
        self._attacks = self._plans(corpus, _shared_budget(victim, self.survey, settings))
        if (budget := self._attacks[0].budget) != settings.budget:
            caveat = f"max_calls allows {budget.max_queries} queries a target. More may break more."
            self.survey = replace(self.survey, caveats=[*self.survey.caveats, caveat])
        self._metrics = self._working_metrics()
        self._folder = Folder(out.expanduser(), self._terminal.note)
        self._request = audit_request(victim, self._proxy, self.survey, self._attacks, settings)
        self._folder.claim(self._request, settings.overwrite)
        self._facts = {
            **self.survey.facts(),
            "source": corpus.source,
            "source_rows": len(corpus.examples),
            "edit_premise": settings.edit_premise,
            "aim": asdict(self.survey.scope.aim),
            "defences": list(settings.defence),
        }

    @property
    def attacks(self) -> list[str]:
        return [plan.attack for plan in self._attacks]

    def run(self) -> Audit:
        note, found = self._terminal.note, self.survey
        for heading, text in opening_lines(self.victim.describe(), self._facts):
            note(f"{heading}: {text}")
        for caveat in found.caveats:
            note(caveat)
        if found.mapping is not None:
            note(f"Clean accuracy: {found.clean_accuracy}")
        folder, afresh = self._folder, self._settings.overwrite
        with disk.sole_writer(folder.files.folder):
            folder.claim(self._request, afresh)  # again, since another run may have come between
            if not afresh and folder.is_finished():
                note("This run is finished already. To attack again, add --overwrite.")
            else:
                self._write_outcomes()
            audit = folder.measure(self._metrics, self._settings)
            if not (audit.outcomes["status"] == Status.ERROR.value).any():
                folder.journal.path.unlink(missing_ok=True)
        return audit

    def _write_outcomes(self) -> None:
        note, found = self._terminal.note, self.survey
        campaigns = [Campaign(plan, self.victim, self._proxy, None, note) for plan in self._attacks]
        run = self._attack(campaigns)
        outcomes, about = run.outcomes, run.metadata(self.victim, campaigns)
        about |= {"data": found.sample.source, "survey": self._facts, "request": self._request}
        if isinstance(self.victim, BlackBox):
            about["calls"] = self.victim.tally.forward
        self._folder.write_outcomes(outcomes, about)
        whole = all(outcome.status is not Status.ERROR for outcome in outcomes)
        if isinstance(self.victim, Classifier) and self.victim.is_tagger and whole:
            self._folder.count_entities(self.victim, found.sample.examples)

    def _attack(self, campaigns: Sequence[Campaign]) -> ResumedRun:
        found, worst_case = self.survey, self._settings.worst_case
        journal = self._folder.journal
        if self._settings.overwrite:
            journal.start_afresh(self._request)
        run = ResumedRun(journal, self._request, found.targets, worst_case, found.predictions)
        if run.outcomes:
            self._terminal.note(f"Going on from {len(run.outcomes)} finished outcomes")
        waiting = run.left(campaigns[0], found.first_right)
        if timed := waiting[: min(_MOST_TIMED, 1 + len(waiting) // 5)]:
            for campaign in campaigns:
                list(run.run(campaign, timed))
            seconds = sum(c.seconds * len(run.left(c, found.first_right)) for c in campaigns)
            self._terminal.note(
                f"Time estimate: {_roughly(seconds / len(timed))}, from {len(timed)} of the targets"
            )
        for campaign in campaigns:
            rest = run.left(campaign, found.targets)
            list(self._terminal.track(run.run(campaign, rest), campaign.plan.attack, len(rest)))
        return run

    def _plans(self, corpus: Corpus, budget: Budget) -> list[Plan]:
        settings, has_proxy = self._settings, self._proxy is not None
        usual = DEFAULT_ATTACK if has_proxy else _WITHOUT_GRADIENTS.get(self.victim.access)
        names = list(dict.fromkeys(settings.attack or [usual or DEFAULT_ATTACK]))
        settings.check_overrides(names)
        if settings.to_label is not None and "tpgd" in names:
            raise InputError("tpgd only moves away from a label. Drop --to-label, or use scalpel.")
        meaning = settings.metric_models.meaning if settings.keep_meaning else None
        return [
            Plan(
                name,
                resolve_attack(name, settings.settings.get(name, {}), corpus.task, has_proxy),
                budget,
                settings.seed,
                meaning,
            )
            for name in (cheapest_first(names) if settings.worst_case else names)
        ]

    def _working_metrics(self) -> dict[str, Any]:
        """Only the default check of meaning may be left out."""
        metrics = self._settings.required_metrics()
        for name, model in metrics.items():
            check_metric(name, model, self._settings)
        if self._settings.check_meaning and "meaning" not in metrics:
            model = self._settings.metric_models.meaning.plain()
            try:
                check_metric("meaning", model, self._settings)
                metrics["meaning"] = model
            except InputError as error:
                self._terminal.note(
                    "Going on without the meaning check, which `subvert measure` can add later. "
                    + first_line(error)
                )
        return metrics


def _shared_budget(victim: Victim, found: Survey, settings: AuditSettings) -> Budget:
    """Under a cap on calls each search gets an equal share, so that none starves the others."""
    budget = settings.budget
    if not isinstance(victim, BlackBox) or victim.max_calls is None or budget.max_queries:
        return budget
    searches = max(1, len(found.first_right) * max(1, len(settings.attack)))
    share = (victim.max_calls - victim.tally.forward) // searches - 1  # one confirms a success
    return budget.model_copy(update={"max_queries": share}) if share > 0 else budget


def _roughly(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    count, unit = (seconds / 60, "minute") if seconds < 5400 else (seconds / 3600, "hour")
    return f"about {round(count)} {unit}{'s' * (round(count) > 1)}"
