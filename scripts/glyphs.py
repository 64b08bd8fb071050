from job import running

from subvert.stages.glyphs import embed_glyphs

with running(snakemake) as job:
    embed_glyphs(job.params, job.output, job.hardware)
