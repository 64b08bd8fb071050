from job import running

with running(snakemake) as context:
    # Imported only now, after `running` has chosen the job's GPU.
    from subvert.workflow.steps.noise import measure_noise

    measure_noise(context)
