"""A model's answers with no search: on clean rows, and on a run's adversarial texts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq

from subvert.operations.attack import AttackOperation
from subvert.operations.opening import recognise
from subvert.operations.replay import replay
from subvert.reporting.measured import DataFacts
from subvert.runner.plan import AttackPlan
from subvert.settings.run import Hardware
from subvert.storage import store
from subvert.tasks.classification import COUNTS
from subvert.tasks.reading import read_corpus
from subvert.tasks.tagging.rows import ENTITY_COUNTS
from subvert.workflow.jobs import EvaluationJob, SuccessesJob, VictimJob
from subvert.workflow.running import JobContext


def evaluate(context: JobContext) -> None:
    job = context.job(EvaluationJob)
    operation = open_job(job, context.hardware)
    model, corpus = operation.victim, operation.clean.corpus
    counts = model.head.counts(model, corpus.sample(job.rows, job.options.seed)).select(COUNTS[:4])
    words = sum(len(f"{e.context or ''} {e.text}".split()) for e in corpus.examples)
    facts = DataFacts(
        task=corpus.task,
        classes=len(model.labels),
        train_rows=pq.read_metadata(job.train).num_rows,
        test_rows=len(corpus.examples),
        mean_words=words / len(corpus.examples),
    )
    metadata = {"metric": "evaluation", "model": model.name, "facts": facts.plain()}
    store.write_table(context.output, counts, "metric", metadata)


def count_entities(context: JobContext) -> None:
    job = context.job(SuccessesJob)
    operation = open_job(job, context.hardware)
    model, rows = operation.victim, operation.clean.corpus.sample(job.rows, job.options.seed)
    counts = model.head.counts(model, rows, store.read_successes(Path(job.outcomes)).to_pylist())
    store.write_table(
        context.output, counts, "metric", {"metric": ENTITY_COUNTS, "model": model.name}
    )


def replay_run(context: JobContext) -> None:
    job = context.job(SuccessesJob)
    operation, successes = open_job(job, context.hardware), store.read_successes(Path(job.outcomes))
    clean, wanted = operation.clean, set(successes["row"].to_pylist())
    clean = clean.with_sample(
        [e for e in clean.corpus.examples if e.row in wanted], job.options.edit_premise
    )
    by_key = {(target.row, target.token_start): target for target in clean.targets}
    targets = [by_key[row["row"], row["token_start"]] for row in successes.to_pylist()]
    table, name = replay(operation.victim, successes, targets), operation.victim.name
    store.write_table(context.output, table, "metric", {"metric": "replay", "model": name})


# The same rows for every shard, so that a shard's size cannot change the verdict on the labels.
_ROWS_CHECKED = 100


def open_job(
    job: VictimJob, hardware: Hardware, proxy: str | None = None, plans: Sequence[AttackPlan] = ()
) -> AttackOperation:
    machine = hardware.model_dump(exclude={"precision"})
    options = job.options.changed(limit=_ROWS_CHECKED, worst_case=True, **machine)
    rows = read_corpus(job.examples)
    victim, stand_in = recognise(job.victim), None if proxy is None else recognise(proxy)
    # A model that was trained here has the data's labels, so no answers are needed to check them.
    operation = AttackOperation(
        victim, rows, options, stand_in, not job.is_given, plans, asks_sample=job.is_given
    )
    if operation.victim.is_metered:  # its corpus holds only the rows that it was asked about
        clean = operation.clean
        operation.clean = replace(clean, corpus=clean.goal.rows(clean.all_rows))
    return operation
