from job import running

from subvert.workflow.steps.predict import replay_run

with running(snakemake) as context:
    replay_run(context)
