from subvert.runner.plan import modules_of


rule attack_shard:
    input:
        lambda w: inputs(plan.shard(w.run, int(w.shard))),
    output:
        paths.shard("{run}", "{shard}"),
    log:
        LOGS + "/attack/{run}/{shard}.log",
    benchmark:
        BENCHMARKS + "/attack/{run}/{shard}.tsv"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(5000),
        runtime=growing(240),
        gpu=GPUS,
    params:
        job=lambda w: sources.resolved(plan.shard(w.run, int(w.shard))),
        on_gpu=True,
        code=lambda w: code_of("attack", *modules_of(plan.shard(w.run, 0).plans)),
    script:
        "../../scripts/attack.py"


# Merging takes about a second, so it runs locally and does not wait in a cluster's queue.
rule merge_shards:
    input:
        lambda w: plan.shard_files(w.run),
    output:
        paths.outcomes("{run}"),
    log:
        LOGS + "/merge/{run}.log",
    benchmark:
        BENCHMARKS + "/merge/{run}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=lambda w: code_of("merge"),
    script:
        "../../scripts/merge.py"
