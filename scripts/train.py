from job import running

with running(snakemake) as context:
    # Imported only now, after `running` has chosen the job's GPU.
    from subvert.workflow.steps.train import train_model

    train_model(context)
