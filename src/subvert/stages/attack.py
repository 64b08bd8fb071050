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
from subvert.runner.cascade import Cascade
from subvert.settings.catalogue import attack_entry
from subvert.settings.metrics import MeaningSettings
from subvert.settings.run import Budget, Hardware


def attack_shard(
    job: Mapping[str, Any], inputs: Mapping[str, Any], out: Path, hardware: Mapping[str, Any]
) -> None:
    """The job has one attack or, for a worst case, several in the order that they run."""
    runtime = Runtime.choose(Hardware.parse(hardware))
    victim = Classifier.load(job["victim"], runtime)
    proxy = Classifier.load(job["proxy"], runtime) if job["proxy"] else None
    corpus = with_model_labels(read_corpus(inputs["examples"]), victim.labels, victim.name)
    corpus = corpus.labelled() if job.get("labelled_only") else corpus
    examples = corpus.sample(None, job["seed"]).examples
    if "evaluation" in inputs:
        scored = store.read_table(Path(inputs["evaluation"]), "metric").to_pylist()
        right = {row["row"] for row in scored if row["clean_right"]}
        examples = [example for example in examples if example.row in right]
    shard = replace(corpus, examples=examples[job["start"] : job["stop"]])
    prepared = {name: Path(inputs[name]) for name in ("glyphs", "pilot") if name in inputs}
    campaigns = [Campaign(_plan(a, job["seed"]), victim, proxy, prepared) for a in job["attacks"]]
    targets, cascade = targets_of(shard, job["edit_premise"]), Cascade()
    outcomes = [outcome for campaign in campaigns for outcome in cascade.run(campaign, targets)]
    store.write_table(
        out, store.outcome_table(outcomes), "outcomes", run_metadata(victim, campaigns)
    )
    print(dict(Counter(outcome.status.value for outcome in outcomes)))


def _plan(attack: Mapping[str, Any], seed: int) -> Plan:
    settings = attack_entry(attack["method"]).settings.parse(attack["settings"])
    meaning = MeaningSettings.parse(attack["meaning"]) if attack["meaning"] else None
    return Plan(attack["method"], settings, Budget.parse(attack["budget"]), seed, meaning)
