from job import running

from subvert.workflow.published.adding import publish

with running(snakemake) as context:
    publish(snakemake.config)
