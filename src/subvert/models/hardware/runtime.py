"""Turn the hardware settings into a device, a precision and batch limits for this machine."""

import platform
import re
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from subvert.models.hardware.device import choose_device
from subvert.models.hardware.linear import HAS_FAST_BFLOAT16
from subvert.scheduling.scheduler import BatchLimits, Scheduler
from subvert.settings.run import Hardware
from subvert.storage.metadata import HardwareRecord

# About twice what one token needs in a pass forward and back through a base-size model, with
# T-PGD's logits over the vocabulary. A larger model runs out of memory, and its batches are halved.
_BYTES_PER_TOKEN = 2 * 2**20
_MAX_TOKENS = 2**16
_AMPERE = (8, 0)  # the first compute capability with native bfloat16


def gpu_limits(free_bytes: int) -> BatchLimits:
    """Size the batches by the free memory. Small ones leave a GPU idle, and padding is cheap."""
    tokens = min(_MAX_TOKENS, max(BatchLimits().tokens, free_bytes // _BYTES_PER_TOKEN))
    return BatchLimits(
        searches=max(BatchLimits().searches, tokens // 32),
        tokens=tokens,
        padding=tokens // 8,
        kept_bytes=free_bytes // 8,  # twice this while each search makes its next trace
    )


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype  # of the search
    limits: BatchLimits

    @classmethod
    def choose(cls, hardware: Hardware | None = None) -> "Runtime":
        hardware = hardware or Hardware()
        device = choose_device(hardware.device)
        on_gpu = device.type == "cuda"
        if on_gpu:
            # Torch prefers cuDNN's attention on H100 and B200. It builds a plan for each new shape
            # of batch, and most of a search's batches have a new shape. Other kernels need no plan.
            torch.backends.cuda.enable_cudnn_sdp(False)
        has_bfloat16 = (
            torch.cuda.get_device_capability(device) >= _AMPERE if on_gpu else HAS_FAST_BFLOAT16
        )
        precision = hardware.precision
        if precision in (None, "auto"):
            precision = "bfloat16" if has_bfloat16 else "float32"
        limits = gpu_limits(torch.cuda.mem_get_info(device)[0]) if on_gpu else BatchLimits()
        return cls(
            device,
            getattr(torch, str(precision)),
            replace(
                limits,
                tokens=hardware.batch_tokens or limits.tokens,
                searches=hardware.searches or limits.searches,
            ),
        )

    @property
    def exact_dtype(self) -> torch.dtype:
        """Return the precision of verdicts and optimiser state, which is at least float32."""
        return torch.promote_types(self.dtype, torch.float32)

    def scheduler(self) -> Scheduler:
        return Scheduler(self.limits)

    def describe(self) -> HardwareRecord:
        on_gpu = self.device.type == "cuda"
        return HardwareRecord(
            device=torch.cuda.get_device_name(self.device) if on_gpu else platform.machine(),
            processor=processor_name(),
            threads=torch.get_num_threads(),
            precision=str(self.dtype).removeprefix("torch."),
        )


def processor_name() -> str:
    """Name the processor. On Linux, `platform.processor` does not give its model."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{model[1] if model else platform.processor()}, {torch.backends.cpu.get_cpu_capability()}"
    )
