from job import running

with running(snakemake) as context:
    from subvert.workflow.steps.train import train_model  # once its GPU is chosen

    train_model(context)
