from job import running

from subvert.workflow.steps.augment import augment

with running(snakemake) as context:
    augment(context)
