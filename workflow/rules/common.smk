from subvert.settings.workflow import NAME_PATTERN
from subvert.workflow.fingerprint import code_fingerprint
from subvert.workflow.plan import TABLE_FORMATS, Plan, folder_files

plan = Plan.from_config(config)
RESULTS = plan.results
LOGS = RESULTS + "/logs"
BENCHMARKS = RESULTS + "/benchmarks"


wildcard_constraints:
    data=NAME_PATTERN,
    model=NAME_PATTERN,
    table=NAME_PATTERN,
    key="[0-9a-f]+",
    run=rf"{NAME_PATTERN}/{NAME_PATTERN}/{NAME_PATTERN}(\+{NAME_PATTERN})?",
    shard=r"\d+",
