"""Linear layers on oneDNN.

Torch sends float32 products to MKL, which on AMD processors runs at under half oneDNN's rate.
Linear layers are nearly all of a transformer's arithmetic, so they are rerouted here.
"""

import platform
from typing import Any

import torch
from torch import Tensor, nn

_AVAILABLE = (
    platform.machine() in ("x86_64", "AMD64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`: (..., in), (out, in) -> (..., out)."""
    if _AVAILABLE and inputs.is_cpu and inputs.dtype == torch.float32 and inputs.numel():
        return _OneDnnLinear.apply(inputs, weight, bias)
    return nn.functional.linear(inputs, weight, bias)


def reroute_linear_layers(network: nn.Module) -> None:
    """The weights, and so any saved checkpoint, stay as they are."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # An attack needs no weight gradients, and so need not keep the inputs.
        ctx.save_for_backward(inputs if weight.requires_grad else None, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        rows = upstream.reshape(-1, upstream.shape[-1])  # (tokens, out)
        return (
            _product(upstream, weight.T) if for_inputs else None,
            _product(rows.T, inputs.reshape(len(rows), -1).contiguous().T) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )
