rule evaluate:
    input:
        train=lambda w: plan.examples(w.data, "train"),
        test=lambda w: plan.examples(w.data, "test"),
        model=lambda w: plan.model_files(w.model),
        given=lambda w: given(plan.evaluation_params(w.data, w.model)),
    output:
        RESULTS + "/evaluations/{data}/{model}.parquet",
    log:
        LOGS + "/evaluate/{data}/{model}.log",
    benchmark:
        BENCHMARKS + "/evaluate/{data}/{model}.tsv"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
        gpu=GPUS,
    params:
        job=lambda w: sources.resolved(plan.evaluation_params(w.data, w.model)),
        code=lambda w: code_of("evaluate"),
    script:
        "../../scripts/evaluate.py"


rule replay:
    input:
        outcomes=rules.merge_shards.output[0],
        test=lambda w: plan.examples(plan.runs[w.run].data, "test"),
        model=lambda w: plan.model_files(w.model),
        given=lambda w: given(plan.replay_params(w.run, w.model)),
    output:
        RESULTS + "/runs/{run}/replays/{model}.parquet",
    log:
        LOGS + "/replay/{run}/{model}.log",
    benchmark:
        BENCHMARKS + "/replay/{run}/{model}.tsv"
    group:
        "measure"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
    params:
        job=lambda w: sources.resolved(plan.replay_params(w.run, w.model)),
        code=lambda w: code_of("replay"),
    script:
        "../../scripts/replay.py"
