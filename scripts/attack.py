from job import running

from subvert.stages.attack import attack_shard

with running(snakemake) as job:
    attack_shard(job.params, job.inputs, job.output, job.hardware, job.scratch, job.code)
