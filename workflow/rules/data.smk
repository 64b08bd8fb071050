# With a storage provider, jobs cannot see the user's files, so this rule copies them to the
# storage.
rule copy_given:
    input:
        lambda w: ancient(local(sources.of_copy(w.key)["path"])),
    output:
        directory(RESULTS + "/given/{key}"),
    log:
        LOGS + "/given/{key}.log",
    benchmark:
        BENCHMARKS + "/given/{key}.tsv"
    localrule: True
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(30),
    params:
        job=lambda w: sources.of_copy(w.key),
        code=lambda w: code_of("copy_given"),
    script:
        "../../scripts/copy_given.py"


rule prepare_data:
    input:
        lambda w: inputs(plan.data(w.data, w.split)),
    output:
        paths.examples("{data}", "{split}"),
    log:
        LOGS + "/data/{data}/{split}.log",
    benchmark:
        BENCHMARKS + "/data/{data}/{split}.tsv"
    wildcard_constraints:
        split="train|test",
    group:
        lambda w: None if plan.may_be_large(w.data, w.split) else "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda w, attempt: (8000 if plan.may_be_large(w.data, w.split) else 2000) * attempt,
        runtime=growing(30),
    params:
        job=lambda w: sources.resolved(plan.data(w.data, w.split)),
        code=lambda w: code_of("prepare_data"),
    script:
        "../../scripts/prepare_data.py"
