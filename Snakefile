from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

min_version("9.10")


configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/glyphs.smk"
include: "workflow/rules/attack.smk"
include: "workflow/rules/metrics.smk"
include: "workflow/rules/tables.smk"


onstart:
    plan.check_inputs(DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method)


rule all:
    default_target: True
    input:
        plan.table_files(),


rule outcomes:
    input:
        collect(RESULTS + "/runs/{run}/outcomes.parquet", run=plan.runs),
