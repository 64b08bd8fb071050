"""Attack one shard of the sample."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from subvert import store
from subvert.data.examples import read_corpus, targets_of
from subvert.data.labels import with_model_labels
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.runner.campaign import Campaign, Plan, run_metadata
from subvert.settings.catalogue import attack_entry
from subvert.settings.run import Budget, Hardware


def attack_shard(
    job: Mapping[str, Any], inputs: Mapping[str, Any], out: Path, hardware: Mapping[str, Any]
) -> None:
    runtime = Runtime.choose(Hardware.parse(hardware))
    victim = Classifier.load(job["victim"], runtime)
    proxy = Classifier.load(job["proxy"], runtime) if job["proxy"] else None
    corpus = with_model_labels(read_corpus(inputs["examples"]), victim.labels, victim.name)
    shard = replace(
        corpus, examples=corpus.sample(job["stop"], job["seed"]).examples[job["start"] :]
    )
    settings = attack_entry(job["method"]).settings.parse(job["settings"])
    plan = Plan(job["method"], settings, Budget.parse(job["budget"]), job["seed"])
    prepared = {name: Path(inputs[name]) for name in ("glyphs", "pilot") if name in inputs}
    campaign = Campaign(plan, victim, proxy, prepared)
    outcomes = list(campaign.run(targets_of(shard, job["edit_premise"])))
    store.write_table(
        out, store.outcome_table(outcomes), "outcomes", run_metadata(victim, [campaign])
    )
    print(dict(Counter(outcome.status.value for outcome in outcomes)))
