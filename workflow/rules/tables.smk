rule table:
    input:
        lambda w: plan.table_inputs(w.table),
    output:
        [RESULTS + "/tables/{table}." + kind for kind in TABLE_FORMATS],
    log:
        LOGS + "/table/{table}.log",
    benchmark:
        BENCHMARKS + "/table/{table}.tsv"
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        spec=lambda w: plan.table_spec(w.table),
        code=code_fingerprint("table"),
    script:
        "../../scripts/table.py"
