rule pilot:
    input:
        unpack(lambda w: plan.pilot_inputs(w.key)),
    output:
        RESULTS + "/pilots/{key}.parquet",
    log:
        LOGS + "/pilot/{key}.log",
    benchmark:
        BENCHMARKS + "/pilot/{key}.tsv"
    threads: THREADS
    resources:
        mem_mb=5000,
        runtime=120,
    params:
        job=lambda w: plan.pilot_jobs[w.key],
        code=code_fingerprint("attack", "tpgd"),
    script:
        "../../scripts/pilot.py"


rule attack_shard:
    input:
        unpack(lambda w: plan.shard_inputs(w.run)),
    output:
        RESULTS + "/runs/{run}/shards/{shard}.parquet",
    log:
        LOGS + "/attack/{run}/{shard}.log",
    benchmark:
        BENCHMARKS + "/attack/{run}/{shard}.tsv"
    threads: THREADS
    resources:
        mem_mb=5000,
        runtime=240,
    params:
        job=lambda w: plan.shard_params(w.run, int(w.shard)),
    script:
        "../../scripts/attack.py"


rule merge_shards:
    input:
        lambda w: plan.shard_files(w.run),
    output:
        RESULTS + "/runs/{run}/outcomes.parquet",
    log:
        LOGS + "/merge/{run}.log",
    benchmark:
        BENCHMARKS + "/merge/{run}.tsv"
    resources:
        mem_mb=1000,
        runtime=10,
    script:
        "../../scripts/merge.py"
