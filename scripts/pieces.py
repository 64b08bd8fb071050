from job import running

from subvert.workflow.steps.pieces import count_pieces

with running(snakemake) as context:
    count_pieces(context)
