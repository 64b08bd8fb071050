from subvert.settings.metrics import METRICS, PLAIN_METRICS


rule metric:
    input:
        outcomes=rules.merge_shards.output[0],
        given=lambda w: given(plan.metric_params(w.metric)),
    output:
        RESULTS + "/runs/{run}/metrics/{metric}.parquet",
    log:
        LOGS + "/metric/{run}/{metric}.log",
    benchmark:
        BENCHMARKS + "/metric/{run}/{metric}.tsv"
    wildcard_constraints:
        metric="|".join(name for name in METRICS if name != "use"),
    group:
        "measure"
    conda:
        ENVIRONMENT
    threads: lambda w: 1 if w.metric in PLAIN_METRICS else THREADS
    resources:
        mem_mb=lambda w, attempt: (1000 if w.metric in PLAIN_METRICS else 3000) * attempt,
        runtime=growing(30),
    params:
        job=lambda w: sources.resolved(plan.metric_params(w.metric)),
        code=lambda w: code_of("metric"),
    script:
        "../../scripts/metric.py"


# Comes first and takes every core, so that a USE that cannot load is known at once. It runs
# where Snakemake does, which can download for nodes that have no network.
rule check_use:
    input:
        given=lambda w: given(plan.metric_params("use")),
    output:
        touch(RESULTS + "/checks/use"),
    log:
        LOGS + "/check_use.log",
    benchmark:
        BENCHMARKS + "/check_use.tsv"
    priority: 100
    localrule: True
    conda:
        "../../envs/use.yaml"
    threads: workflow.cores
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        job=lambda w: sources.resolved(plan.metric_params("use")),
        code=lambda w: code_of("check_use"),
    script:
        "../../scripts/check_use.py"


rule use_similarity:
    input:
        outcomes=rules.merge_shards.output[0],
        checked=rules.check_use.output[0],
        given=lambda w: given(plan.metric_params("use")),
    output:
        RESULTS + "/runs/{run}/metrics/use.parquet",
    log:
        LOGS + "/metric/{run}/use.log",
    benchmark:
        BENCHMARKS + "/metric/{run}/use.tsv"
    group:
        "measure"
    conda:
        "../../envs/use.yaml"
    threads: THREADS
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        job=lambda w: sources.resolved(plan.metric_params("use")),
        code=lambda w: code_of("metric"),
    script:
        "../../scripts/metric.py"


rule entity_counts:
    input:
        outcomes=rules.merge_shards.output[0],
        examples=lambda w: plan.examples(plan.runs[w.run].data, "test"),
        victim=lambda w: plan.model_files(plan.runs[w.run].victim),
        given=lambda w: given(plan.sample_params(w.run)),
    output:
        RESULTS + "/runs/{run}/metrics/entity_counts.parquet",
    log:
        LOGS + "/metric/{run}/entity_counts.log",
    benchmark:
        BENCHMARKS + "/metric/{run}/entity_counts.tsv"
    group:
        "measure"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        job=lambda w: sources.resolved(plan.sample_params(w.run)),
        code=lambda w: code_of("entity_counts"),
    script:
        "../../scripts/entity_counts.py"
