rule evaluate:
    input:
        lambda w: inputs(plan.evaluation(w.data, w.model)),
    output:
        paths.evaluation("{data}", "{model}"),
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
        job=lambda w: sources.resolved(plan.evaluation(w.data, w.model)),
        on_gpu=True,
        code=lambda w: code_of("evaluate"),
    script:
        "../../scripts/evaluate.py"


rule replay:
    input:
        lambda w: inputs(plan.replay(w.run, w.model)),
    output:
        paths.replay("{run}", "{model}"),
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
        job=lambda w: sources.resolved(plan.replay(w.run, w.model)),
        code=lambda w: code_of("replay"),
    script:
        "../../scripts/replay.py"


rule measure_noise:
    input:
        lambda w: inputs(plan.noise(w.data, w.model)),
    output:
        paths.noise("{data}", "{model}"),
    log:
        LOGS + "/noise/{data}/{model}.log",
    benchmark:
        BENCHMARKS + "/noise/{data}/{model}.tsv"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
        gpu=GPUS,
    params:
        job=lambda w: sources.resolved(plan.noise(w.data, w.model)),
        on_gpu=True,
        code=lambda w: code_of("noise"),
    script:
        "../../scripts/noise.py"


rule noise:
    input:
        plan.noise_files(),
