"""Measure a run's saved outcomes. Torch is imported only by the metrics that need it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from subvert import store
from subvert.data.examples import read_corpus
from subvert.data.labels import with_model_labels
from subvert.metrics import surface
from subvert.settings.run import Hardware


def measure(
    metric: str, model: str | None, outcomes: Path, out: Path, hardware: Mapping[str, Any]
) -> None:
    """Writes a `value` for each success, beside the columns that identify it."""
    successes = _successes(outcomes)
    if model is None:
        plain = {"edit_distance": surface.edit_distances, "words_changed": surface.words_changed}
        values = plain[metric](successes.to_pylist())
    else:
        from subvert.metrics import learned
        from subvert.models.runtime import Runtime

        by_model = {"similarity": learned.similarities, "perplexity": learned.perplexity_changes}
        runtime = Runtime.choose(Hardware.parse(hardware))
        values = by_model[metric](successes.to_pylist(), model, runtime)
    table = successes.select(store.OUTCOME_KEY).append_column(
        "value", pa.array(values, pa.float64())
    )
    store.write_table(out, table, "metric", {"metric": metric, "model": model})
    print(f"{metric} of {len(table)} successes")


def count_entities(
    job: Mapping[str, Any], examples: str, outcomes: Path, out: Path, hardware: Mapping[str, Any]
) -> None:
    from subvert.metrics.entity_f1 import entity_counts
    from subvert.models.classifier import Classifier
    from subvert.models.runtime import Runtime

    tagger = Classifier.load(job["victim"], Runtime.choose(Hardware.parse(hardware)))
    corpus = with_model_labels(read_corpus(examples), tagger.labels, tagger.name)
    sample = corpus.sample(job["rows"], job["seed"]).examples
    counts = entity_counts(tagger, sample, _successes(outcomes).to_pylist())
    store.write_table(out, counts, "metric", {"metric": "entity_counts", "model": tagger.name})
    print(f"entities of {len(counts)} sentences")


def _successes(outcomes: Path) -> pa.Table:
    return store.read_table(outcomes, "outcomes").filter(pc.field("status") == "success")
