from pathlib import Path

from job import running

from subvert.stages.predict import replay

with running(snakemake) as job:
    replay(job.params, job.inputs["test"], Path(job.inputs["outcomes"]), job.output, job.hardware)
