"""Measure a run's saved outcomes. Torch is imported only by the metrics that need it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from subvert import store
from subvert.metrics.measure import read_successes, write_metric
from subvert.settings.run import Hardware


def measure(job: Mapping[str, Any], outcomes: Path, out: Path, hardware: Hardware) -> None:
    count = write_metric(job["metric"], job["model"], outcomes, out, hardware)
    print(f"{job['metric']} of {count} successes")


def count_entities(
    job: Mapping[str, Any], examples: str, outcomes: Path, out: Path, hardware: Hardware
) -> None:
    from subvert.data.examples import read_corpus
    from subvert.jobs.matching import in_terms_of
    from subvert.metrics.entity_f1 import entity_counts
    from subvert.models.classifier import Classifier
    from subvert.models.runtime import Runtime

    tagger = Classifier.load(job["victim"], Runtime.choose(hardware))
    corpus = in_terms_of(tagger, read_corpus(examples))
    sample = corpus.sample(job["rows"], job["seed"]).examples
    counts = entity_counts(tagger, sample, read_successes(outcomes).to_pylist())
    store.write_table(out, counts, "metric", {"metric": "entity_counts", "model": tagger.name})
    print(f"entities of {len(counts)} sentences")
