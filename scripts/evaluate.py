from job import running

with running(snakemake) as job:
    from subvert.stages.predict import evaluate  # once its GPU is chosen

    evaluate(job.params, job.inputs["train"], job.inputs["test"], job.output, job.hardware)
