from job import running

from subvert.stages.pieces import count_pieces

with running(snakemake) as job:
    count_pieces(job.params["tokenizer"], job.output)
