rule prepare_data:
    input:
        lambda w: plan.data_files(w.data),
    output:
        train=RESULTS + "/data/{data}/train.parquet",
        test=RESULTS + "/data/{data}/test.parquet",
    log:
        LOGS + "/data/{data}.log",
    benchmark:
        BENCHMARKS + "/data/{data}.tsv"
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        spec=lambda w: plan.data_params(w.data),
        code=code_fingerprint("data"),
    script:
        "../../scripts/prepare_data.py"
