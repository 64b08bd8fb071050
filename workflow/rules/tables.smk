rule table:
    input:
        lambda w: plan.table_inputs(w.table),
    output:
        RESULTS + "/tables/{table}.parquet",
        report(
            RESULTS + "/tables/{table}.md",
            caption="../report/table.rst",
            category="Tables",
            labels={"name": "{table}"},
        ),
        RESULTS + "/tables/{table}.tex",
    log:
        LOGS + "/table/{table}.log",
    benchmark:
        BENCHMARKS + "/table/{table}.tsv"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        spec=lambda w: plan.table_spec(w.table),
        code=code_fingerprint("table"),
    script:
        "../../scripts/table.py"


rule figure:
    input:
        lambda w: plan.table_inputs(w.table),
    output:
        RESULTS + "/figures/{table}.parquet",
        report(
            RESULTS + "/figures/{table}.png",
            caption="../report/table.rst",
            category="Figures",
            labels={"name": "{table}"},
        ),
        RESULTS + "/figures/{table}.pdf",
    log:
        LOGS + "/figure/{table}.log",
    benchmark:
        BENCHMARKS + "/figure/{table}.tsv"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        spec=lambda w: plan.table_spec(w.table),
        code=code_fingerprint("table"),
    script:
        "../../scripts/figure.py"


rule report_page:
    input:
        tables=[plan.files_of(name)[0] for name in plan.tables],
        images=[path for path in plan.table_files() if path.endswith(".png")],
    output:
        report(RESULTS + "/report.html", category="Report", labels={"name": "everything"}),
    log:
        LOGS + "/report.log",
    benchmark:
        BENCHMARKS + "/report.tsv"
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        code=code_fingerprint("report"),
    script:
        "../../scripts/report_page.py"
