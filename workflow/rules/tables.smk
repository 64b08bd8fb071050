from subvert.workflow.jobs import RatingFiles
from subvert.workflow.tables.jobs import job_inputs, rating_folder

# Each metric's module declares its columns, so a change to one must rebuild the tables.
COLUMN_CODE = sorted(metric.__module__ for metric in METRICS.working().values())


def ratings_of(table):
    return RatingFiles(ratings=sources.ratings.get(rating_folder(plan.tables[table], plan.config), []))


rule table:
    input:
        lambda w: job_inputs(plan.table(w.table)),
        lambda w: inputs(ratings_of(w.table)),
    output:
        paths.table("{table}")[0],
        report(
            paths.table("{table}")[1],
            caption="../report/table.rst",
            category="Tables",
            labels={"name": "{table}"},
        ),
        paths.table("{table}")[2],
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
        job=lambda w: plan.table(w.table) | sources.resolved(ratings_of(w.table)),
        code=lambda w: code_of("table", *COLUMN_CODE),
    script:
        "../../scripts/table.py"


rule figure:
    input:
        lambda w: job_inputs(plan.table(w.table)),
    output:
        paths.table("{table}", is_figure=True)[0],
        report(
            paths.table("{table}", is_figure=True)[1],
            caption="../report/table.rst",
            category="Figures",
            labels={"name": "{table}"},
        ),
        paths.table("{table}", is_figure=True)[2],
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
        job=lambda w: plan.table(w.table),
        code=lambda w: code_of("figure", *COLUMN_CODE),
    script:
        "../../scripts/figure.py"


# This rule is kept out of the group of the tables that it reads. A group uploads its files in any
# order, so an output could end up looking older than its input.
rule report_page:
    input:
        tables=[plan.files_of(name)[0] for name in plan.tables],
        images=[plan.files_of(name)[1] for name, table in plan.tables.items() if table.is_figure],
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
