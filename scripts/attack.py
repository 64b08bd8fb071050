from job import running

with running(snakemake) as job:
    from subvert.stages.attack import attack_shard  # once its GPU is chosen

    attack_shard(job.params, job.inputs, job.output, job.hardware, job.scratch, job.code)
