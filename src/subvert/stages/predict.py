"""A model's answers with no search: on clean test rows, and on another model's examples."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from subvert import store
from subvert.data.examples import Corpus, read_corpus, targets_of
from subvert.goals import goal_for
from subvert.jobs.matching import in_terms_of
from subvert.metrics.entity_f1 import entity_counts
from subvert.metrics.measure import read_successes
from subvert.models.classifier import Classifier
from subvert.models.runtime import Runtime
from subvert.runner.answers import predictions
from subvert.settings.run import Hardware

_COUNTS = ["row", "gold", "clean_found", "clean_right"]


def evaluate(job: Mapping[str, Any], train: str, test: str, out: Path, hardware: Hardware) -> None:
    """Counts for each row. A text has one gold label and one answer, so its F1 is its accuracy."""
    model, corpus = _open(job["model"], test, hardware)
    sample = corpus.sample(job["rows"], job["seed"])
    if model.is_tagger:
        counts = entity_counts(model, sample.examples, []).select(_COUNTS)
    else:
        targets = [t for t in targets_of(sample) if t.label is not None]
        answers = predictions(model, targets)
        right = [int(t.label == answer) for t, answer in zip(targets, answers, strict=True)]
        columns = ([t.row for t in targets], [1] * len(targets), [1] * len(targets), right)
        counts = pa.table([pa.array(column, pa.int64()) for column in columns], _COUNTS)
    words = sum(len(f"{e.context or ''} {e.text}".split()) for e in corpus.examples)
    facts = {
        "task": corpus.task.value,
        "classes": len(model.labels),
        "train_rows": pq.read_metadata(train).num_rows,
        "test_rows": len(corpus.examples),
        "mean_words": words / len(corpus.examples),
    }
    about = {"metric": "evaluation", "model": model.name, "facts": facts}
    store.write_table(out, counts, "metric", about)
    print(f"{len(counts)} rows")


def replay(
    job: Mapping[str, Any], test: str, outcomes: Path, out: Path, hardware: Hardware
) -> None:
    """For each success, `value` is 1 if it fools this model too, and null if the original does."""
    model, corpus = _open(job["model"], test, hardware)
    successes = read_successes(outcomes)
    rows = successes.to_pylist()
    wanted = {row["row"] for row in rows}
    attacked = replace(corpus, examples=[e for e in corpus.examples if e.row in wanted])
    by_key = {(t.row, t.token_start): t for t in targets_of(attacked, job["edit_premise"])}
    targets = [by_key[row["row"], row["token_start"]] for row in rows]
    before = predictions(model, targets)
    after = predictions(model, targets, [row["adversarial_text"] for row in rows])
    values = [
        float(goal_for(target, model.labels).is_broken(answer)) if first == target.label else None
        for target, first, answer in zip(targets, before, after, strict=True)
    ]
    table = successes.select(store.OUTCOME_KEY)
    table = table.append_column("prediction", pa.array(before, pa.string()))
    table = table.append_column("adversarial_prediction", pa.array(after, pa.string()))
    table = table.append_column("value", pa.array(values, pa.float64()))
    store.write_table(out, table, "metric", {"metric": "replay", "model": model.name})
    print(f"{len(table)} examples")


def _open(name: str, examples: str, hardware: Hardware) -> tuple[Classifier, Corpus]:
    model = Classifier.load(name, Runtime.choose(hardware))
    return model, in_terms_of(model, read_corpus(examples))
