from job import running

with running(snakemake) as context:
    from subvert.workflow.steps.noise import measure_noise  # once its GPU is chosen

    measure_noise(context)
