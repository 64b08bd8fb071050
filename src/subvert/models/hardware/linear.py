"""Run linear layers on oneDNN.

Torch sends float32 products to MKL, which on AMD processors runs at under half oneDNN's rate.
Linear layers are nearly all of a transformer's arithmetic, so they are rerouted here. Frozen
weights are also packed once into oneDNN's layout, which it would otherwise redo at every call.
The operators are torch's private ones, so SUBVERT_ONEDNN=0 turns all this off.
"""

import os
import platform
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

_AVAILABLE = (
    os.environ.get("SUBVERT_ONEDNN") != "0"
    and platform.machine() in ("x86_64", "AMD64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_DTYPES = [torch.float32] if _AVAILABLE else []
if _AVAILABLE and torch.ops.mkldnn._is_mkldnn_bf16_supported():
    _DTYPES.append(torch.bfloat16)
# Without AVX-512 the two libraries are level, and MKL spares training's products a transposition.
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_USUAL_ROWS = 256  # a hint for the packed layout; any count of rows works with it
# oneDNN builds a kernel for each count of rows, and the one for a single row rounds differently.
# Kernels take time to build and megabytes to keep, so counts are rounded up, in growing steps.
_ROW_STEP, _ROWS_PER_DOUBLING = 8, 192
# A processor without these instructions emulates bfloat16, at a fifth of float32's speed.
HAS_FAST_BFLOAT16 = torch.bfloat16 in _DTYPES and torch.cpu._is_avx512_bf16_supported()


class FrozenLinear:
    """Maps (..., in) to (..., out) by a fixed (out, in) matrix. Differentiable in its input."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight, self.bias = weight, bias

    def __call__(self, inputs: Tensor) -> Tensor:
        if not _suits_onednn(inputs):
            return nn.functional.linear(inputs, self.weight, self.bias)
        if inputs.requires_grad:
            return _FrozenProduct.apply(inputs, self)
        return _product(inputs, self.packed, self.bias)

    def then_gelu(self, inputs: Tensor, approximate: str) -> Tensor:
        """Apply the layer and then GELU, in one kernel if no gradient is needed."""
        if _suits_onednn(inputs) and not inputs.requires_grad:
            return _product(inputs, self.packed, self.bias, approximate)
        return nn.functional.gelu(self(inputs), approximate=approximate)

    @cached_property
    def packed(self) -> Tensor:
        return _pack(self.weight)

    @cached_property
    def packed_transpose(self) -> Tensor:
        return _pack(self.weight.T)


def reroute_linear_layers(network: nn.Module) -> None:
    """Make the network's linear layers use oneDNN. Its weights and checkpoints do not change."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear


# Kept outside the modules, since packed tensors can be neither copied nor saved.
_FROZEN: WeakKeyDictionary[nn.Module, tuple[tuple[int, int], FrozenLinear]] = WeakKeyDictionary()


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not _suits_onednn(input) or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        if self.weight.requires_grad and not _HAS_AVX512:
            return super().forward(input)
        if self.weight.requires_grad:
            return _TrainedProduct.apply(input, self.weight, self.bias)
        state = (self.weight.data_ptr(), self.weight._version)
        if self not in _FROZEN or _FROZEN[self][0] != state:
            _FROZEN[self] = state, FrozenLinear(self.weight, self.bias)
        return _FROZEN[self][1](input)


def pad_rows(rows: Tensor) -> Tensor:
    """Pad (rows, width) with rows of zeros, up to one of the counts that we give oneDNN."""
    step = _ROW_STEP << min(3, (len(rows) // _ROWS_PER_DOUBLING).bit_length())
    spare = -len(rows) % step if rows.is_cpu else 0
    return torch.cat([rows, rows.new_zeros(spare, rows.shape[1])]) if spare else rows


def _suits_onednn(inputs: Tensor) -> bool:
    return inputs.is_cpu and inputs.dtype in _DTYPES and inputs.numel() > 0


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _USUAL_ROWS)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: str = "") -> Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    padded = pad_rows(rows).contiguous()
    out = torch.ops.mkldnn._linear_pointwise(
        padded, weight, bias, "gelu" if gelu else "none", [], gelu
    )
    # Detached, or autograd would take it for a view and forbid changes in place.
    return out[: len(rows)].view(*inputs.shape[:-1], -1).detach()


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, layer: FrozenLinear) -> Tensor:
        ctx.layer = layer
        return _product(inputs, layer.packed, layer.bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return _product(upstream, ctx.layer.packed_transpose), None


class _TrainedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        inputs, weight = ctx.saved_tensors
        rows = upstream.reshape(-1, upstream.shape[-1])  # (tokens, out)
        return (
            _product(upstream, weight.T),
            _product(rows.T, inputs.reshape(len(rows), -1).contiguous().T),
            rows.sum(0) if ctx.needs_input_grad[2] else None,
        )
