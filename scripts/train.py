from job import running

with running(snakemake) as job:
    from subvert.stages.train import train_model  # once its GPU is chosen

    train_model(
        job.params, job.inputs["examples"], job.output.parent, job.hardware, job.scratch, job.code
    )
