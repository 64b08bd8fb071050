rule evaluate:
    input:
        train=lambda w: plan.examples(w.data, "train"),
        test=lambda w: plan.examples(w.data, "test"),
        model=lambda w: plan.model_files(w.model),
    output:
        RESULTS + "/evaluations/{data}/{model}.parquet",
    log:
        LOGS + "/evaluate/{data}/{model}.log",
    benchmark:
        BENCHMARKS + "/evaluate/{data}/{model}.tsv"
    threads: THREADS
    resources:
        mem_mb=3000,
        runtime=60,
    params:
        job=lambda w: plan.evaluation_params(w.data, w.model),
        code=code_fingerprint("predict"),
    script:
        "../../scripts/evaluate.py"


rule replay:
    input:
        outcomes=rules.merge_shards.output[0],
        test=lambda w: plan.examples(plan.runs[w.run].data, "test"),
        model=lambda w: plan.model_files(w.model),
    output:
        RESULTS + "/runs/{run}/replays/{model}.parquet",
    log:
        LOGS + "/replay/{run}/{model}.log",
    benchmark:
        BENCHMARKS + "/replay/{run}/{model}.tsv"
    threads: THREADS
    resources:
        mem_mb=3000,
        runtime=60,
    params:
        job=lambda w: plan.replay_params(w.run, w.model),
        code=code_fingerprint("predict"),
    script:
        "../../scripts/replay.py"
