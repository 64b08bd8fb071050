from subvert.workflow.table_jobs import job_inputs


# Filled sheets come back through a folder outside the results, and the rule `table` reads them.
rule rating_sheets:
    input:
        lambda w: job_inputs(plan.sheet_params(w.table)),
    output:
        RESULTS + "/readers/{table}/key.parquet",
        RESULTS + "/readers/{table}/sheets/instructions.txt",
        [
            RESULTS + "/readers/{table}/sheets/rater-" + str(rater + 1) + ".xlsx"
            for rater in range(plan.config.readers.raters)
        ],
    log:
        LOGS + "/readers/{table}.log",
    benchmark:
        BENCHMARKS + "/readers/{table}.tsv"
    group:
        "measure"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(5),
    params:
        job=lambda w: plan.sheet_params(w.table),
        code=lambda w: code_of("rating_sheets"),
    script:
        "../../scripts/rating_sheets.py"
