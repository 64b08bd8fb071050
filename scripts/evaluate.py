from job import running

with running(snakemake) as context:
    from subvert.workflow.steps.predict import evaluate  # once its GPU is chosen

    evaluate(context)
