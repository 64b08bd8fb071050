# Filled sheets come back through a folder outside the results, and the rule `table` reads them.
rule rating_sheets:
    input:
        lambda w: job_inputs(plan.sheet_params(w.table)),
    output:
        sheets=directory(RESULTS + "/readers/{table}/sheets"),
        key=RESULTS + "/readers/{table}/key.parquet",
    log:
        LOGS + "/readers/{table}.log",
    benchmark:
        BENCHMARKS + "/readers/{table}.tsv"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        job=lambda w: plan.sheet_params(w.table),
        code=code_fingerprint("sheets"),
    script:
        "../../scripts/rating_sheets.py"
