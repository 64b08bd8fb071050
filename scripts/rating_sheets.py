from job import running

from subvert.workflow.human_eval.sheets import write_sheets

with running(snakemake) as context:
    write_sheets(context.params, context.outputs[1].parent, context.output)
