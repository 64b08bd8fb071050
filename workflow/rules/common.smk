from subvert.settings.workflow import NAME_PATTERN
from subvert.workflow.fingerprint import code_fingerprint
from subvert.workflow.plan import Plan, folder_files
from subvert.workflow.table_jobs import job_inputs

plan = Plan.from_config(config)
RESULTS = plan.results
LOGS = RESULTS + "/logs"
BENCHMARKS = RESULTS + "/benchmarks"
THREADS = plan.threads(workflow.cores)


wildcard_constraints:
    data=NAME_PATTERN,
    model=NAME_PATTERN,
    table=NAME_PATTERN,
    key="[0-9a-f]+",
    run=rf"{NAME_PATTERN}/{NAME_PATTERN}/[^/]+",
    shard=r"\d+",
