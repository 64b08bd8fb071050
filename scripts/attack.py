from job import running

with running(snakemake) as context:
    # Imported only now, after `running` has chosen the job's GPU.
    from subvert.workflow.steps.attack import attack_shard

    attack_shard(context)
