"""What `subvert attack` does once its arguments are read."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from subvert import store
from subvert.cache import digest
from subvert.cli import display
from subvert.cli.results import Results
from subvert.data.examples import Corpus, targets_of
from subvert.data.labels import check_task, with_model_labels
from subvert.errors import InputError, first_line
from subvert.metrics.entity_f1 import entity_counts
from subvert.metrics.measure import check_metric
from subvert.metrics.surface import Successes
from subvert.models.classifier import Classifier, ModelCard
from subvert.models.runtime import Runtime
from subvert.records import Outcome
from subvert.runner.campaign import Campaign, Plan, check_proxy, run_metadata
from subvert.runner.cascade import Cascade
from subvert.settings.attacks import AttackSettings
from subvert.settings.metrics import MeaningSettings
from subvert.settings.run import Budget, Hardware


@dataclass(frozen=True)
class Audit:
    model: str
    proxy: str | None
    attacks: Mapping[str, AttackSettings]
    budget: Budget
    limit: int | None
    seed: int
    edit_premise: bool
    meaning: MeaningSettings | None = None  # as a constraint
    worst_case: bool = False
    metrics: Mapping[str, Any] = field(default_factory=dict)  # each one's model, by name
    optional_metrics: Mapping[str, Any] = field(default_factory=dict)  # left out if they cannot run


def run_audit(audit: Audit, corpus: Corpus, out: Path, hardware: Hardware, overwrite: bool) -> None:
    runtime = Runtime.choose(hardware)
    card = ModelCard.read(audit.model)
    check_task(corpus, card.name, card.is_tagger)
    sample = with_model_labels(corpus, card.labels, card.name).sample(audit.limit, audit.seed)
    targets = targets_of(sample, audit.edit_premise)
    if all(target.label is None for target in targets):
        raise InputError(f"These rows of {corpus.source} hold no label or entity to attack.")
    if audit.proxy:
        check_proxy(ModelCard.read(audit.proxy), card)
    victim = Classifier.load(audit.model, runtime)
    proxy = Classifier.load(audit.proxy, runtime) if audit.proxy else None
    request = _request(audit, sample, victim, proxy)
    path, results = _claim_folder(out, request, overwrite), Results(out)
    metrics = _working_metrics(audit, hardware)

    display.note(f"{len(targets)} targets in {len(sample.examples)} rows of {sample.task} data")
    plans = [Plan(n, s, audit.budget, audit.seed, audit.meaning) for n, s in audit.attacks.items()]
    campaigns = [Campaign(plan, victim, proxy, None, display.note) for plan in plans]
    outcomes: list[Outcome] = []
    cascade = Cascade()
    for done, campaign in enumerate(campaigns, start=1):
        running = cascade.run(campaign, targets) if audit.worst_case else campaign.run(targets)
        outcomes += display.track(running, campaign.plan.attack, len(targets))
        about = {
            "data": corpus.source,
            "request": request,
            **run_metadata(victim, campaigns[:done]),
        }
        results.drop_metrics()
        store.write_table(path, store.outcome_table(outcomes), "outcomes", about)
    results.measure(metrics, hardware)

    def count_entities(successes: Successes) -> pd.DataFrame:
        return entity_counts(victim, sample.examples, successes).to_pandas()

    results.show(count_entities if victim.is_tagger else None)
    display.note(f"Wrote {path}")


def _working_metrics(audit: Audit, hardware: Hardware) -> dict[str, Any]:
    working = {}
    for name, model in {**audit.metrics, **audit.optional_metrics}.items():
        try:
            check_metric(name, model, hardware)
            working[name] = model
        except InputError as error:
            if name in audit.metrics:
                raise
            display.note(
                f"Going on without the {name} check, which `subvert measure` can add later. "
                f"{first_line(error)}"
            )
    return working


def _request(
    audit: Audit, sample: Corpus, victim: Classifier, proxy: Classifier | None
) -> dict[str, Any]:
    """All that decides the outcomes, flat, so that a difference has a name."""
    settings = {
        f"{name}.{key}": value
        for name, attack_settings in audit.attacks.items()
        for key, value in attack_settings.plain().items()
    }
    return {
        "model": victim.fingerprint,
        "proxy": proxy and proxy.fingerprint,
        "attack": sorted(audit.attacks),
        "seed": audit.seed,
        "rows": digest([(e.row, e.text, e.label, e.context, e.tags) for e in sample.examples]),
        "edit_premise": audit.edit_premise,
        "keep_meaning": audit.meaning and audit.meaning.plain(),
        "worst_case": audit.worst_case or None,  # None, as in files made before the flag
        **audit.budget.plain(),
        **settings,
    }


def _claim_folder(out: Path, request: Mapping[str, Any], overwrite: bool) -> Path:
    """The path of the outcomes, once it is sure that writing there works and loses nothing."""
    path = out / "outcomes.parquet"
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {out}: {first_line(error)}") from error
    if path.exists() and not overwrite:
        earlier = store.read_metadata(path, "outcomes").get("request", {})
        if changed := [key for key in request if earlier.get(key) != request[key]]:
            raise InputError(
                f"{path} holds a run that differs in {changed[0]}. "
                "Choose another --out, or add --overwrite."
            )
    return path
