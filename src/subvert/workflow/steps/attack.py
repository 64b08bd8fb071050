"""Attack one shard of the sample."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from subvert.data.corpus import Corpus
from subvert.identity.files import file_digest
from subvert.identity.request import Request
from subvert.operations.terminal import Terminal
from subvert.records import Example
from subvert.runner.journal import Journal
from subvert.storage import disk, store
from subvert.storage.cache import digest
from subvert.workflow.jobs import ShardJob
from subvert.workflow.paths import FINISHED
from subvert.workflow.running import JobContext
from subvert.workflow.steps.predict import open_job


def attack_shard(context: JobContext) -> None:
    job, scratch = context.job(ShardJob), context.scratch
    operation = open_job(job, context.hardware, proxy=job.proxy, plans=job.plans)
    clean = operation.clean
    operation.clean = clean.with_sample(_rows(job, clean.corpus), job.options.edit_premise)
    print(f"{time.process_time():.1f} processor seconds to load")
    inputs = {
        "models": [model.fingerprint for model in (operation.victim, operation.proxy) if model],
        "files": [file_digest(path) for path in context.inputs if path.suffix == ".parquet"],
    }
    # The precision is by default the machine's own, so the parameters do not show it.
    settings, precision = {"job": digest(context.params)}, operation.victim.runtime.dtype
    request = Request(inputs, settings, precision, digest(context.code)).plain()
    prepared = {rule: Path(path) for rule, path in job.prepared.items()}
    # A job that the scheduler has given up for lost may be running still.
    with disk.sole_writer(scratch, wait=True):
        (scratch / FINISHED).unlink(missing_ok=True)
        journal, log = Journal(scratch / "progress.jsonl"), Terminal(shows_progress=False)
        operation.run(journal, request, log, prepared)
        outcomes, metadata = operation.outcomes, operation.metadata()
        attacks = {  # The tables print the attacks' caveats, and no others.
            name: attack.changed(caveats=[*attack.caveats, *clean.caveats])
            for name, attack in metadata.attacks.items()
        }
        store.write_outcomes(context.output, outcomes, metadata.changed(attacks=attacks).plain())
        (scratch / FINISHED).touch()
    print(dict(Counter(outcome.status.value for outcome in outcomes)))


def _rows(job: ShardJob, corpus: Corpus) -> Sequence[Example]:
    rows = (
        (corpus.labelled() if job.labelled_only else corpus).sample(None, job.options.seed).examples
    )
    if job.evaluation:
        scored = store.read_table(Path(job.evaluation), "metric").to_pylist()
        right = {row["row"] for row in scored if row["clean_right"]}
        rows = [example for example in rows if example.row in right]
    return rows[job.start : job.stop]
