"""What a job asks of the scheduler."""

import os
from collections.abc import Callable

from subvert.models.helper_models.names import is_use
from subvert.settings.resources import resources_in
from subvert.workflow.config.schema import WorkflowConfig

# Environment variables that pass these on to the jobs.
_THREADS, _GPUS, _CONDA = SETTLED = ("SUBVERT_THREADS", "SUBVERT_GPUS", "SUBVERT_ENVIRONMENT")
_ROWS_FOR_A_GPU = 1000


def settle(
    config: WorkflowConfig, cores: int, offered: object, is_main: bool
) -> tuple[int, int | None, str]:
    """Choose the threads, GPUs and conda environment of a job that runs a model.

    A cluster job runs Snakemake again, which sees that job's cores and no offer of GPUs. So it
    takes these values from the main process.
    """
    if is_main or _THREADS not in os.environ:
        gpus = gpus_of(config, offered)
        os.environ[_THREADS], os.environ[_GPUS] = str(threads_of(config, cores)), str(gpus or 0)
        # Only the GPU's environment has both torch and TensorFlow. It runs on a CPU too.
        os.environ[_CONDA] = "gpu" if gpus or _an_attack_needs_use(config) else "cpu"
    return int(os.environ[_THREADS]), int(os.environ[_GPUS]) or None, os.environ[_CONDA]


def growing(first: int) -> Callable[..., int]:
    """Ask for that much more on each retry, since the last try may have died for lack of it."""
    return lambda wildcards, attempt: first * attempt


def threads_of(config: WorkflowConfig, cores: int) -> int:
    """Choose a job's threads. With half the cores each, one works while another imports."""
    return max(1, cores // 2) if config.threads == "half" else config.threads


def gpus_of(config: WorkflowConfig, offered: object) -> int | None:
    """Choose a job's GPUs from Snakemake's resource `gpu`. Kubernetes takes even 0 as a request."""
    device = config.hardware.device
    return 1 if (device != "cpu" if device else offered) else None


def advice_on_shards(config: WorkflowConfig, gpus: int | None) -> str | None:
    """Warn if shards are too small to keep a GPU busy, since a job batches only its own rows."""
    rows = min(_ROWS_FOR_A_GPU, max(map(config.rows_attacked, config.runs), default=0))
    if not gpus or config.shard_rows >= rows:
        return None
    return (
        f"With shard_rows: {config.shard_rows}, an attack job has too few rows to keep a GPU busy. "
        f"Set it to {_ROWS_FOR_A_GPU}, unless shards have finished: they would run again."
    )


def _an_attack_needs_use(config: WorkflowConfig) -> bool:
    settings = (config.attack_settings(part) for run in config.runs for part in config.parts(run))
    return any(kind.kind == "model" and is_use(name) for kind, name in resources_in(list(settings)))
