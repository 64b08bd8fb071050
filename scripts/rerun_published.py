from job import running

from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.published.comparing import compare

with running(snakemake) as context:
    print(found := compare(WorkflowPlan.from_config(snakemake.config)))
print(found)
