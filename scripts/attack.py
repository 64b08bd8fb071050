from job import running

with running(snakemake) as context:
    from subvert.workflow.steps.attack import attack_shard  # once its GPU is chosen

    attack_shard(context)
