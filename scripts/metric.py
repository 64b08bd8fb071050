from pathlib import Path

from job import running

from subvert.stages.metrics import measure

with running(snakemake) as job:
    measure(job.params, Path(job.inputs["outcomes"]), job.output, job.hardware)
