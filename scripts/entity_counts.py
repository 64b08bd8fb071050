from pathlib import Path

from job import running

from subvert.stages.metrics import count_entities

with running(snakemake) as job:
    count_entities(
        job.params, job.inputs["examples"], Path(job.inputs["outcomes"]), job.output, job.hardware
    )
