from subvert.errors.messages import plain_errors


def to_publish(wildcards):
    from subvert.workflow.published.adding import check_whole_blocks, files_to_publish

    with plain_errors():
        check_whole_blocks(plan.config)
    return files_to_publish(plan)


def to_compare(wildcards):
    from subvert.workflow.published.comparing import runs_to_compare

    with plain_errors():
        return [paths.outcomes(run) for run in runs_to_compare(plan)]


# These rules have no outputs, so each runs whenever it is named, and a failure deletes nothing.
rule publish:
    input:
        to_publish,
    log:
        LOGS + "/publish.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    script:
        "../../scripts/publish.py"


rule published_tables:
    log:
        LOGS + "/published_tables.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        job={"folder": plan.config.published},
    script:
        "../../scripts/published_tables.py"


rule measure_published:
    log:
        LOGS + "/measure_published.log",
    localrule: True
    threads: THREADS
    resources:
        mem_mb=growing(4000),
        runtime=growing(60),
    params:
        job={"folder": plan.config.published},
    script:
        "../../scripts/measure_published.py"


rule rerun_published:
    input:
        to_compare,
    log:
        LOGS + "/rerun_published.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    script:
        "../../scripts/rerun_published.py"
