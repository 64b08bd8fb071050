from job import running

from subvert.workflow.steps.given import copy_given

with running(snakemake) as context:
    copy_given(context.params, context.inputs[0], context.output)
