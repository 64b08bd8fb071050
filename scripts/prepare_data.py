from job import running

from subvert.workflow.steps.data import prepare_data

with running(snakemake) as context:
    prepare_data(context)
