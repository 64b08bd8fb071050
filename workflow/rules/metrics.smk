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
        metric="edit_distance|words_changed|similarity|perplexity",
    threads: lambda w: plan.config.threads if w.metric in METRIC_MODELS else 1
    resources:
        mem_mb=lambda w: 3000 if w.metric in METRIC_MODELS else 1000,
        runtime=30,
    params:
        model=lambda w: METRIC_MODELS.get(w.metric),
        code=code_fingerprint("metric"),
    script:
        "../../scripts/metric.py"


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
    threads: plan.config.threads
    resources:
        mem_mb=3000,
        runtime=30,
    params:
        job=lambda w: plan.sample_params(w.run),
        code=code_fingerprint("metric"),
    script:
        "../../scripts/entity_counts.py"
