from job import running

from subvert.workflow.steps.predict import count_entities

with running(snakemake) as context:
    count_entities(context)
