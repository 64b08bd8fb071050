from subvert.workflow.tables.jobs import job_inputs


# Raters return their filled sheets to a folder outside the results, where the rule `table` reads
# them.
rule rating_sheets:
    input:
        lambda w: job_inputs(plan.sheets(w.table)),
    output:
        paths.rating_key("{table}"),
        paths.rating_sheets("{table}") + "/instructions.txt",
        [
            paths.rating_sheets("{table}") + "/rater-" + str(rater + 1) + ".xlsx"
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
        job=lambda w: plan.sheets(w.table),
        code=lambda w: code_of("rating_sheets"),
    script:
        "../../scripts/rating_sheets.py"
