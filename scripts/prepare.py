from job import running

from subvert.workflow.steps.prepare import prepare

with running(snakemake) as context:
    prepare(context, snakemake.params.kind)
