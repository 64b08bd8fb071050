from job import running

with running(snakemake) as job:
    from subvert.stages.glyphs import embed_glyphs  # once its GPU is chosen

    embed_glyphs(job.params, job.output, job.hardware)
