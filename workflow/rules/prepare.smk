# Make one rule for each kind of work that attack runs share, such as `glyphs` and `pilot`.
for kind in plan.preparation_kinds():

    rule:
        name:
            kind.rule
        input:
            lambda w: inputs(plan.preparations[w.key]),
        output:
            paths.file(kind.folder, "{key}"),
        log:
            LOGS + "/" + kind.rule + "/{key}.log",
        benchmark:
            BENCHMARKS + "/" + kind.rule + "/{key}.tsv"
        conda:
            ENVIRONMENT
        threads: THREADS
        resources:
            mem_mb=growing(kind.megabytes),
            runtime=growing(kind.minutes),
            gpu=GPUS,
        params:
            job=lambda w: sources.resolved(plan.preparations[w.key]),
            on_gpu=True,
            kind=kind.__module__ + ":" + kind.__qualname__,
            code=lambda w: code_of("prepare", plan.preparations[w.key].writer.partition(":")[0]),
        script:
            "../../scripts/prepare.py"


rule count_pieces:
    input:
        lambda w: inputs(plan.pieces(w.model)),
    output:
        paths.pieces("{model}"),
    log:
        LOGS + "/pieces/{model}.log",
    benchmark:
        BENCHMARKS + "/pieces/{model}.tsv"
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        job=lambda w: sources.resolved(plan.pieces(w.model)),
        code=lambda w: code_of("pieces"),
    script:
        "../../scripts/pieces.py"
