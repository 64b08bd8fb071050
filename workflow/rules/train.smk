rule train:
    input:
        examples=lambda w: plan.training_rows(w.model),
        given=lambda w: given(plan.training_params(w.model)),
    output:
        plan.trained_files("{model}"),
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
        job=lambda w: sources.resolved(plan.training_params(w.model)),
        code=lambda w: code_of("train"),
    script:
        "../../scripts/train.py"


rule augment:
    input:
        unpack(lambda w: plan.augment_inputs(w.model)),
    output:
        RESULTS + "/augmented/{model}.parquet",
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
        job=lambda w: plan.augment_params(w.model),
        code=lambda w: code_of("augment"),
    script:
        "../../scripts/augment.py"
