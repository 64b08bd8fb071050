rule train:
    input:
        examples=lambda w: plan.examples(plan.config.models[w.model].data, "train"),
        base=lambda w: folder_files(plan.config.models[w.model].base),
    output:
        directory(RESULTS + "/models/{model}"),
    log:
        LOGS + "/train/{model}.log",
    benchmark:
        BENCHMARKS + "/train/{model}.tsv"
    threads: plan.config.threads
    resources:
        mem_mb=6000,
        runtime=240,
    params:
        spec=lambda w: plan.config.models[w.model].plain(),
        seed=plan.config.seed,
        code=code_fingerprint("train"),
    script:
        "../../scripts/train.py"
