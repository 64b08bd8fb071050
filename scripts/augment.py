from pathlib import Path

from job import running

from subvert.stages.augment import augment

with running(snakemake) as job:
    augment(
        job.params,
        job.inputs["train"],
        job.inputs["test"],
        Path(job.inputs["outcomes"]),
        job.output,
    )
