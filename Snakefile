from snakemake.settings.enums import Quietness
from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

from subvert.workflow.forking import fork_jobs
from subvert.workflow.kubernetes_client import mend_kubernetes_client
from subvert.workflow.main_first import build_main_tables_first
from subvert.workflow.scheduler import keep_one_timer

min_version("9.27")


# A merge cannot remove a key, so a preset leaves the default experiment out.
if not config.get("standalone"):

    configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/attack.smk"
include: "workflow/rules/metrics.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/readers.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/published.smk"


report: "workflow/report/workflow.rst"


MAIN_TABLES = [name for name, table in plan.tables.items() if table.main]


onstart:
    claim(Path(RESULTS))
    mend_kubernetes_client()
    keep_one_timer(workflow.scheduler)
    if advice := advice_on_shards(plan.config, GPUS):
        logger.warning(advice)
    due = [job.name for job in workflow.dag.needrun_jobs()]
    with_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    fork_jobs(len(due), workflow.local_exec and not (GPUS or with_conda), min(THREADS, workflow.cores))
    if not set(due) <= {"published_tables", "measure_published"}:
        plan.check_inputs(with_conda)
    if Quietness.PROGRESS in (workflow.output_settings.quiet or ()):
        logger.addFilter(lambda record: not str(record.msg).startswith(("Select jobs", "Execute ")))
    build_main_tables_first(workflow.dag, MAIN_TABLES, logger.info)


onsuccess:
    drop_finished_progress(progress_folder(config))


rule all:
    default_target: True
    input:
        [plan.files_of(name) for name in plan.tables],
        rules.report_page.output,


rule main_tables:
    input:
        [plan.files_of(name) for name in MAIN_TABLES],


rule outcomes:
    input:
        [paths.outcomes(run) for run in plan.runs],


# Each table and figure is a target under its own name.
for name in plan.tables:
    if not workflow.is_rule(name):

        rule:
            name:
                name
            input:
                plan.files_of(name),
