from job import running

from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.published.comparing import compare

with running(snakemake) as context:
    print(comparison := compare(WorkflowPlan.from_config(snakemake.config)))
# The first copy went to the job's log. This one is for the terminal.
print(comparison)
