"""Hardware settings, made definite for this machine."""

import platform
from dataclasses import dataclass, replace
from typing import Any

import torch

from subvert.batching import BatchLimits, Scheduler
from subvert.errors import InputError
from subvert.settings.run import Hardware

# For a token's pass forward and back through a base-size model, with T-PGD's logits over the
# vocabulary, and as much again to spare. A larger model overruns it once, and its batches halve.
_BYTES_A_TOKEN = 2 * 2**20
_MOST_TOKENS = 2**16


def gpu_limits(free_bytes: int) -> BatchLimits:
    """A GPU is idle on small batches, and padding costs it little."""
    tokens = min(_MOST_TOKENS, max(BatchLimits().tokens, free_bytes // _BYTES_A_TOKEN))
    return BatchLimits(
        searches=max(BatchLimits().searches, tokens // 32), tokens=tokens, padding=tokens // 8
    )


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype  # of the search
    limits: BatchLimits

    @classmethod
    def choose(cls, hardware: Hardware | None = None) -> "Runtime":
        hardware = hardware or Hardware()
        device = torch.device(hardware.device or ("cuda" if torch.cuda.is_available() else "cpu"))
        on_gpu = device.type == "cuda"
        if on_gpu and (device.index or 0) >= torch.cuda.device_count():
            raise InputError(f"There is no device {device} on this machine. Use cpu.")
        fast = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        limits = gpu_limits(torch.cuda.mem_get_info(device)[0]) if on_gpu else BatchLimits()
        return cls(
            device,
            getattr(torch, hardware.precision or ("bfloat16" if fast else "float32")),
            replace(
                limits,
                tokens=hardware.batch_tokens or limits.tokens,
                searches=hardware.searches or limits.searches,
            ),
        )

    @property
    def exact_dtype(self) -> torch.dtype:
        """For verdicts and optimiser state, which never use less than float32."""
        return torch.promote_types(self.dtype, torch.float32)

    def scheduler(self) -> Scheduler:
        return Scheduler(self.limits)

    def describe(self) -> dict[str, Any]:
        on_gpu = self.device.type == "cuda"
        return {
            "device": torch.cuda.get_device_name(self.device) if on_gpu else platform.machine(),
            "threads": torch.get_num_threads(),
            "precision": str(self.dtype).removeprefix("torch."),
        }
