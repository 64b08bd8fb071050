from subvert.settings.metrics import METRICS

METRIC_MODELS = plan.config.metrics.plain()


rule metric:
    input:
        outcomes=rules.merge_shards.output[0],
    output:
        RESULTS + "/runs/{run}/metrics/{metric}.parquet",
    log:
        LOGS + "/metric/{run}/{metric}.log",
    benchmark:
        BENCHMARKS + "/metric/{run}/{metric}.tsv"
    wildcard_constraints:
        metric="|".join(name for name in METRICS if name != "use"),
    threads: lambda w: THREADS if w.metric in METRIC_MODELS else 1
    resources:
        mem_mb=lambda w: 3000 if w.metric in METRIC_MODELS else 1000,
        runtime=30,
    params:
        model=lambda w: METRIC_MODELS.get(w.metric),
        code=code_fingerprint("metric"),
    script:
        "../../scripts/metric.py"


# Comes first and takes every core, so that a USE that cannot load stops the run before any attack.
rule check_use:
    output:
        touch(RESULTS + "/checks/use"),
    log:
        LOGS + "/check_use.log",
    benchmark:
        BENCHMARKS + "/check_use.tsv"
    priority: 100
    conda:
        "../../envs/use.yaml"
    threads: workflow.cores
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        model=METRIC_MODELS["use"],
    script:
        "../../scripts/check_use.py"


rule use_similarity:
    input:
        outcomes=rules.merge_shards.output[0],
        checked=rules.check_use.output[0],
    output:
        RESULTS + "/runs/{run}/metrics/use.parquet",
    log:
        LOGS + "/metric/{run}/use.log",
    benchmark:
        BENCHMARKS + "/metric/{run}/use.tsv"
    conda:
        "../../envs/use.yaml"
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        model=METRIC_MODELS["use"],
        code=code_fingerprint("metric"),
    script:
        "../../scripts/use.py"


rule entity_counts:
    input:
        outcomes=rules.merge_shards.output[0],
        examples=lambda w: plan.examples(plan.runs[w.run].data, "test"),
        victim=lambda w: plan.model_files(plan.runs[w.run].victim),
    output:
        RESULTS + "/runs/{run}/metrics/entity_counts.parquet",
    log:
        LOGS + "/metric/{run}/entity_counts.log",
    benchmark:
        BENCHMARKS + "/metric/{run}/entity_counts.tsv"
    threads: THREADS
    resources:
        mem_mb=3000,
        runtime=30,
    params:
        job=lambda w: plan.sample_params(w.run),
        code=code_fingerprint("metric"),
    script:
        "../../scripts/entity_counts.py"
