from job import running

from subvert.tables.figures import build_figure

with running(snakemake) as job:
    build_figure(job.params, *job.outputs)
