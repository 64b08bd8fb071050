rule glyphs:
    input:
        lambda w: folder_files(plan.glyph_jobs[w.key]["tokenizer"]),
    output:
        RESULTS + "/glyphs/{key}.parquet",
    log:
        LOGS + "/glyphs/{key}.log",
    benchmark:
        BENCHMARKS + "/glyphs/{key}.tsv"
    threads: THREADS
    resources:
        mem_mb=3000,
        runtime=60,
    params:
        job=lambda w: plan.glyph_jobs[w.key],
        code=code_fingerprint("glyphs"),
    script:
        "../../scripts/glyphs.py"


rule count_pieces:
    input:
        lambda w: folder_files(plan.tokenizer_source(w.model)),
    output:
        RESULTS + "/pieces/{model}.parquet",
    log:
        LOGS + "/pieces/{model}.log",
    benchmark:
        BENCHMARKS + "/pieces/{model}.tsv"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        tokenizer=lambda w: plan.tokenizer_source(w.model),
        code=code_fingerprint("pieces"),
    script:
        "../../scripts/pieces.py"
