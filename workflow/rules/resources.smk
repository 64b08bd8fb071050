from subvert.workflow.resources import SETTLED
from subvert.workflow.resources import advice_on_shards
from subvert.workflow.resources import growing
from subvert.workflow.resources import settle

THREADS, GPUS, environment = settle(
    plan.config, workflow.cores, workflow.global_resources.get("gpu").value, workflow.is_main_process
)
ENVIRONMENT = "../../envs/" + environment + ".yaml"

if HAS_STORAGE:

    envvars:
        *SETTLED,
