from job import running

from subvert.workflow.steps.merge import merge_shards

with running(snakemake) as context:
    merge_shards(context.inputs, context.output)
