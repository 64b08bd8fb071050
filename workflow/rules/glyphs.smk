rule glyphs:
    input:
        given=lambda w: given(plan.glyph_jobs[w.key]),
    output:
        RESULTS + "/glyphs/{key}.parquet",
    log:
        LOGS + "/glyphs/{key}.log",
    benchmark:
        BENCHMARKS + "/glyphs/{key}.tsv"
    conda:
        ENVIRONMENT
    threads: THREADS
    resources:
        mem_mb=growing(3000),
        runtime=growing(60),
        gpu=GPUS,
    params:
        job=lambda w: sources.resolved(plan.glyph_jobs[w.key]),
        code=lambda w: code_of("glyphs"),
    script:
        "../../scripts/glyphs.py"


rule count_pieces:
    input:
        given=lambda w: given(plan.piece_params(w.model)),
    output:
        RESULTS + "/pieces/{model}.parquet",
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
        job=lambda w: sources.resolved(plan.piece_params(w.model)),
        code=lambda w: code_of("pieces"),
    script:
        "../../scripts/pieces.py"
