from functools import cache
from pathlib import Path

from snakemake import benchmark as benchmarking
from snakemake.jobs import Reason

from subvert.identity.code import code_digest
from subvert.workflow.paths import drop_finished_progress
from subvert.workflow.paths import progress_folder
from subvert.workflow.config.tables import NAME_PATTERN
from subvert.workflow.launch import HANDED_DOWN
from subvert.workflow.launch import claim
from subvert.workflow.launch import launch

HAS_STORAGE = workflow.storage_settings.default_storage_provider is not None
plan, sources = launch(config, workflow.is_main_process, HAS_STORAGE)
paths = plan.paths
RESULTS = paths.results
LOGS = RESULTS + "/logs"
BENCHMARKS = RESULTS + "/benchmarks"

# By default Snakemake reads a job's memory twice a second, which takes a tenth of a small job's
# time.
benchmarking.BENCHMARK_INTERVAL_SHORT = 2

# A cluster job that outlives Snakemake leaves no record of its settings, and Snakemake would then
# trust its output for ever. This patch makes a missing record a reason to run the job again.
has_reason = Reason.__bool__
Reason.__bool__ = lambda reason: has_reason(reason) or (reason.no_metadata and not reason.finished)

if HAS_STORAGE:

    envvars:
        *HANDED_DOWN,


wildcard_constraints:
    data=NAME_PATTERN,
    model=NAME_PATTERN,
    table=NAME_PATTERN,
    key="[0-9a-f]+",
    run=rf"{NAME_PATTERN}/{NAME_PATTERN}/[^/]+",
    shard=r"\d+",


def inputs(job):
    """List a job's input files.

    The user's own files are marked `ancient`, so that their dates are ignored. A change to their
    content reruns the job through its parameters, which `sources` fills in.
    """
    return plan.made_for(job) + [path if HAS_STORAGE else ancient(path) for path in sources.inputs(job)]


@cache
def code_of(script, *modules):
    """Digest a script with the modules that it imports, since Snakemake misses edits to those."""
    return code_digest(*modules, script=Path(workflow.basedir, "scripts", f"{script}.py"))
