from job import running

from subvert.stages.train import train_model

with running(snakemake) as job:
    train_model(job.params, job.inputs["examples"], job.output, job.hardware, job.scratch, job.code)
