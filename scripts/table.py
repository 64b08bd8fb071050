from job import running

from subvert.tables.build import build_table

with running(snakemake) as job:
    build_table(job.params, *job.outputs)
