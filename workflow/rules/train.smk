rule train:
    input:
        lambda w: inputs(plan.training(w.model)),
    output:
        paths.model_files("{model}"),
    log:
        LOGS + "/train/{model}.log",
    benchmark:
        BENCHMARKS + "/train/{model}.tsv"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=lambda w, attempt: (10000 if plan.may_be_large(plan.config.models[w.model].data) else 6000) * attempt,
        runtime=growing(240),
        gpu=GPUS,
    params:
        job=lambda w: sources.resolved(plan.training(w.model)),
        on_gpu=True,
        code=lambda w: code_of("train"),
    script:
        "../../scripts/train.py"


rule augment:
    input:
        lambda w: inputs(plan.augment(w.model)),
    output:
        paths.augmented("{model}"),
    log:
        LOGS + "/augment/{model}.log",
    benchmark:
        BENCHMARKS + "/augment/{model}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        job=lambda w: sources.resolved(plan.augment(w.model)),
        code=lambda w: code_of("augment"),
    script:
        "../../scripts/augment.py"
