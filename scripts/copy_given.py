from pathlib import Path

from job import running

from subvert.stages.given import copy_given

with running(snakemake) as job:
    copy_given(job.params, Path(job.inputs["originals"]), job.output)
