from job import running

with running(snakemake) as job:
    from subvert.stages.pilot import pilot_layers  # once its GPU is chosen

    pilot_layers(job.params, job.inputs["examples"], job.output, job.hardware)
