"""What a job asks of the scheduler."""

from collections.abc import Callable

from subvert.settings.workflow import WorkflowConfig


def growing(first: int) -> Callable[..., int]:
    """Each retry asks for that much more, since the last try may have died for want of it."""
    return lambda wildcards, attempt: first * attempt


def threads_of(config: WorkflowConfig, cores: int) -> int:
    """With half the cores each, one job works while another imports its libraries."""
    return max(1, cores // 2) if config.threads == "half" else config.threads


def gpus_of(config: WorkflowConfig, offered: object) -> int | None:
    """`offered` is Snakemake's resource `gpu`. None, since Kubernetes takes even 0 as a request."""
    device = config.hardware.device
    return 1 if (device != "cpu" if device else offered) else None
