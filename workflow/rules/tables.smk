def ratings_of(table):
    return {"ratings": sources.ratings.get(plan.rating_folder(table), [])}


rule table:
    input:
        lambda w: plan.table_inputs(w.table),
        given=lambda w: given(ratings_of(w.table)),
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
    group:
        "tables"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(5),
    params:
        job=lambda w: plan.table_spec(w.table) | sources.resolved(ratings_of(w.table)),
        code=lambda w: code_of("table"),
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
    group:
        "tables"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(5),
    params:
        job=lambda w: plan.table_spec(w.table),
        code=lambda w: code_of("figure"),
    script:
        "../../scripts/figure.py"


# No group holds a job beside its input's: a group uploads its files in any order, which spoils their dates.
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
    localrule: True
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(5),
    params:
        order=list(plan.tables),
        code=lambda w: code_of("report_page"),
    script:
        "../../scripts/report_page.py"
