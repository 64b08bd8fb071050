rule train:
    input:
        examples=lambda w: plan.training_rows(w.model),
        base=lambda w: folder_files(plan.config.recipe(w.model).base),
    output:
        directory(RESULTS + "/models/{model}"),
    log:
        LOGS + "/train/{model}.log",
    benchmark:
        BENCHMARKS + "/train/{model}.tsv"
    threads: THREADS
    resources:
        mem_mb=6000,
        runtime=240,
    params:
        spec=lambda w: plan.training_params(w.model),
        seed=plan.config.seed,
        code=code_fingerprint("train"),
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
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=lambda w: plan.augment_params(w.model),
        code=code_fingerprint("augment"),
    script:
        "../../scripts/augment.py"
