from subvert.metrics.catalogue import METRICS


rule metric:
    input:
        lambda w: inputs(plan.metric(w.metric, w.run)),
    output:
        paths.metric("{run}", "{metric}"),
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
    threads: lambda w: 1 if METRICS[w.metric].is_light else THREADS
    resources:
        mem_mb=lambda w, attempt: (1000 if METRICS[w.metric].is_light else 4000) * attempt,
        runtime=lambda w, attempt: plan.metric_minutes(w.metric, w.run) * attempt,
    params:
        job=lambda w: sources.resolved(plan.metric(w.metric, w.run)),
        code=lambda w: code_of("metric", METRICS[w.metric].__module__),
    script:
        "../../scripts/metric.py"


# This check runs first and takes every core, so that the workflow stops at once if the Universal
# Sentence Encoder cannot load. It runs on Snakemake's own machine, which can download the model for
# nodes that have no network.
rule check_use:
    input:
        lambda w: inputs(plan.metric("use")),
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
        job=lambda w: sources.resolved(plan.metric("use")),
        code=lambda w: code_of("metric", METRICS["use"].__module__),
    script:
        "../../scripts/metric.py"


rule use_similarity:
    input:
        lambda w: inputs(plan.metric("use", w.run)),
        rules.check_use.output[0],
    output:
        paths.metric("{run}", "use"),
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
        job=lambda w: sources.resolved(plan.metric("use", w.run)),
        code=lambda w: code_of("metric", METRICS["use"].__module__),
    script:
        "../../scripts/metric.py"


rule entity_counts:
    input:
        lambda w: inputs(plan.entity_counts(w.run)),
    output:
        paths.metric("{run}", "entity_counts"),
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
        job=lambda w: sources.resolved(plan.entity_counts(w.run)),
        code=lambda w: code_of("entity_counts"),
    script:
        "../../scripts/entity_counts.py"
