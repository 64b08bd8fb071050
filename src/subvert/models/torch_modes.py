"""Keep torch's global modes, which a caller may have set, from changing subvert's results.

The API imports this module, so it imports torch only inside its functions.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Whether the caller of the API was in inference mode, and whether it had gradients enabled.
_CALLERS_MODE: ContextVar[tuple[bool, bool] | None] = ContextVar("callers_mode", default=None)


def with_gradients(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function of the API work inside `torch.inference_mode()` and `torch.no_grad()`."""

    @wraps(function)
    def wrapped(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        torch: Any = sys.modules.get("torch")  # if it is not imported, no mode can be set
        if torch is None:
            return function(*arguments, **keywords)
        token = _CALLERS_MODE.set((torch.is_inference_mode_enabled(), torch.is_grad_enabled()))
        try:
            with torch.inference_mode(False), torch.enable_grad():
                return function(*arguments, **keywords)
        finally:
            _CALLERS_MODE.reset(token)

    return wrapped


def in_callers_mode(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap the user's function, which may count on the mode that `with_gradients` has left."""
    import torch

    if (mode := _CALLERS_MODE.get()) is None:
        return function

    def call(texts: Any) -> Any:
        with torch.inference_mode(mode[0]), torch.set_grad_enabled(mode[1]):
            return function(texts)

    call.__name__ = getattr(function, "__name__", type(function).__name__)
    return call


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute float32 as float32: with no autocast, and no TF32, which keeps only 10 bits.

    On a GPU, torch uses TF32 for convolutions by default.
    """
    import torch

    backends: Any = torch.backends
    kernels = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.matmul)
    before = [kernel.fp32_precision for kernel in kernels]
    for kernel in kernels:
        kernel.fp32_precision = "ieee"
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        for kernel, precision in zip(kernels, before, strict=True):
            kernel.fp32_precision = precision
