rule pilot:
    input:
        unpack(lambda w: plan.pilot_inputs(w.key)),
        given=lambda w: given(plan.pilot_jobs[w.key]),
    output:
        RESULTS + "/pilots/{key}.parquet",
    log:
        LOGS + "/pilot/{key}.log",
    benchmark:
        BENCHMARKS + "/pilot/{key}.tsv"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(5000),
        runtime=growing(120),
        gpu=GPUS,
    params:
        job=lambda w: sources.resolved(plan.pilot_jobs[w.key]),
        code=lambda w: code_of("pilot"),
    script:
        "../../scripts/pilot.py"


rule attack_shard:
    input:
        unpack(lambda w: plan.shard_inputs(w.run)),
        given=lambda w: given(plan.shard_params(w.run, int(w.shard))),
    output:
        RESULTS + "/runs/{run}/shards/{shard}.parquet",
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
        job=lambda w: sources.resolved(plan.shard_params(w.run, int(w.shard))),
        code=lambda w: code_of("attack", plan.attack_code(w.run)),
    script:
        "../../scripts/attack.py"


# A second's work, which is not worth a place in a queue.
rule merge_shards:
    input:
        shards=lambda w: plan.shard_files(w.run),
    output:
        RESULTS + "/runs/{run}/outcomes.parquet",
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
