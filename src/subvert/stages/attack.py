"""Attack one shard of the sample."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from subvert import disk, store
from subvert.cache import digest
from subvert.data.examples import Corpus, read_corpus, targets_of
from subvert.identity.code import libraries_digest
from subvert.identity.files import file_digest
from subvert.jobs.matching import in_terms_of
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.progress import FINISHED
from subvert.records import Target
from subvert.runner.campaign import Campaign, Plan
from subvert.runner.journal import Journal
from subvert.runner.resuming import ResumedRun
from subvert.settings.catalogue import attack_entry
from subvert.settings.metrics import MeaningSettings
from subvert.settings.run import Budget, Hardware

_READ = ("examples", "evaluation", "idf", "glyphs", "pilot")


def attack_shard(
    job: Mapping[str, Any],
    inputs: Mapping[str, Any],
    out: Path,
    hardware: Hardware,
    scratch: Path,
    code: str = "",
) -> None:
    """The job has one attack or, for a worst case, several in the order that they run."""
    runtime = Runtime.choose(hardware.model_copy(update={"precision": job.get("precision")}))
    victim = Classifier.load(job["victim"], runtime)
    proxy = Classifier.load(job["proxy"], runtime) if job["proxy"] else None
    corpus = in_terms_of(victim, read_corpus(inputs["examples"]))
    targets = _targets(job, inputs, corpus)
    prepared = {name: Path(inputs[name]) for name in ("glyphs", "pilot") if name in inputs}
    campaigns = [Campaign(_plan(a, job["seed"]), victim, proxy, prepared) for a in job["attacks"]]
    print(f"{time.process_time():.1f} processor seconds to load")
    request = {
        "job": digest(job, code),
        "libraries": libraries_digest(),
        "precision": str(runtime.dtype),  # by default that of the machine, which may be another
        "models": [model.fingerprint for model in (victim, proxy) if model],
        "files": [file_digest(Path(inputs[name])) for name in _READ if name in inputs],
    }
    # A job that the scheduler has given up for lost may be running still.
    with disk.sole_writer(scratch, wait=True):
        (scratch / FINISHED).unlink(missing_ok=True)
        run = ResumedRun(Journal(scratch / "progress.jsonl"), request, targets, worst_case=True)
        if run.outcomes:
            print(f"going on from {len(run.outcomes)} finished outcomes")
        for campaign in campaigns:
            list(run.run(campaign, targets))
        about = run.metadata(victim, campaigns)
        for attack in about["attacks"].values():  # from where the tables print them
            attack["caveats"] += [*victim.caveats, *corpus.caveats]
        store.write_table(out, store.outcome_table(run.outcomes), "outcomes", about)
        (scratch / FINISHED).touch()
    print(dict(Counter(outcome.status.value for outcome in run.outcomes)))


def _targets(job: Mapping[str, Any], inputs: Mapping[str, Any], corpus: Corpus) -> list[Target]:
    corpus = corpus.labelled() if job.get("labelled_only") else corpus
    examples = corpus.sample(None, job["seed"]).examples
    if "evaluation" in inputs:
        scored = store.read_table(Path(inputs["evaluation"]), "metric").to_pylist()
        right = {row["row"] for row in scored if row["clean_right"]}
        examples = [example for example in examples if example.row in right]
    shard = replace(corpus, examples=examples[job["start"] : job["stop"]])
    return targets_of(shard, job["edit_premise"])


def _plan(attack: Mapping[str, Any], seed: int) -> Plan:
    settings = attack_entry(attack["method"]).settings.parse(attack["settings"])
    meaning = MeaningSettings.parse(attack["meaning"]) if attack["meaning"] else None
    return Plan(attack["method"], settings, Budget.parse(attack["budget"]), seed, meaning)
