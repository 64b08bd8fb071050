"""What `subvert attack` does once its arguments are read."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from subvert import store
from subvert.cache import digest
from subvert.cli import display
from subvert.data.examples import Corpus, targets_of
from subvert.data.labels import check_task, with_model_labels
from subvert.errors import InputError, first_line
from subvert.metrics.entity_f1 import entity_counts
from subvert.models.classifier import Classifier, ModelCard
from subvert.models.runtime import Runtime
from subvert.records import Outcome
from subvert.runner.campaign import Campaign, Plan, check_proxy, run_metadata
from subvert.settings.attacks import AttackSettings
from subvert.settings.run import Budget, Hardware
from subvert.tables.columns import Measured


@dataclass(frozen=True)
class Audit:
    model: str
    proxy: str | None
    attacks: Mapping[str, AttackSettings]
    budget: Budget
    limit: int | None
    seed: int
    edit_premise: bool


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
    path = _claim_folder(out, request, overwrite)

    display.note(f"{len(targets)} targets in {len(sample.examples)} rows of {sample.task} data")
    campaigns = [
        Campaign(Plan(name, settings, audit.budget, audit.seed), victim, proxy, None, display.note)
        for name, settings in audit.attacks.items()
    ]
    outcomes: list[Outcome] = []
    for done, campaign in enumerate(campaigns, start=1):
        outcomes += display.track(campaign.run(targets), campaign.plan.attack, len(targets))
        table = store.outcome_table(outcomes)
        about = {
            "data": corpus.source,
            "request": request,
            **run_metadata(victim, campaigns[:done]),
        }
        store.write_table(path, table, "outcomes", about)
    for campaign in campaigns:
        own = table.filter(pc.field("attack") == campaign.plan.attack)
        display.summary(campaign.plan.attack, _measure(own, sample, victim), campaign.describe())
    display.note(f"Wrote {path}")


def _measure(outcomes: pa.Table, sample: Corpus, victim: Classifier) -> Measured:
    successes = outcomes.filter(pc.field("status") == "success")
    metrics = {"edit_distance": pa.table({"value": successes["edit_distance"]})}
    if victim.is_tagger:
        metrics["entity_counts"] = entity_counts(victim, sample.examples, successes.to_pylist())
    return Measured(outcomes.to_pandas(), {name: t.to_pandas() for name, t in metrics.items()})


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
