rule glyphs:
    input:
        lambda w: folder_files(plan.glyph_jobs[w.key]["tokenizer"]),
    output:
        RESULTS + "/glyphs/{key}.parquet",
    log:
        LOGS + "/glyphs/{key}.log",
    benchmark:
        BENCHMARKS + "/glyphs/{key}.tsv"
    threads: plan.config.threads
    resources:
        mem_mb=3000,
        runtime=60,
    params:
        job=lambda w: plan.glyph_jobs[w.key],
        code=code_fingerprint("glyphs"),
    script:
        "../../scripts/glyphs.py"
