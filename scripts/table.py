from job import running

from subvert.workflow.tables.build import build_table

with running(snakemake) as context:
    build_table(context.params, *context.outputs)
