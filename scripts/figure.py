from job import running

from subvert.workflow.tables.figures import build_figure

with running(snakemake) as context:
    build_figure(context.params, *context.outputs)
