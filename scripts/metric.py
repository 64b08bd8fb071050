from job import running

from subvert.workflow.steps.measure import measure_run

with running(snakemake) as context:
    measure_run(context)
