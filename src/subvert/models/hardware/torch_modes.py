"""Keep torch's global modes, which a caller may have set, from changing subvert's results.

The API imports this module, so it imports torch only inside its functions.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_DEVICES = ("cpu", "cuda")


class _Mode(NamedTuple):
    inference: bool = False
    gradients: bool = True
    autocast: tuple[Any, ...] = (None, None)  # for each device its dtype, or None where it is off

    @classmethod
    def current(cls) -> "_Mode":
        import torch

        dtypes = (
            torch.get_autocast_dtype(d) if torch.is_autocast_enabled(d) else None for d in _DEVICES
        )
        return cls(torch.is_inference_mode_enabled(), torch.is_grad_enabled(), tuple(dtypes))

    @contextmanager
    def applied(self) -> Iterator[None]:
        import torch

        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode(self.inference))
            stack.enter_context(torch.set_grad_enabled(self.gradients))
            for device, dtype in zip(_DEVICES, self.autocast, strict=True):
                # Torch keeps its cast weights until the outermost autocast ends, even one that is
                # off. With that cache, each step of training would read the first step's weights.
                is_on = dtype is not None
                stack.enter_context(torch.autocast(device, dtype, is_on, cache_enabled=False))
            yield


_CALLERS_MODE: ContextVar[_Mode | None] = ContextVar("callers_mode", default=None)


def with_gradients(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function of the API outside the caller's inference mode, `no_grad` and autocast."""

    @wraps(function)
    def wrapped(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if "torch" not in sys.modules:  # then no mode is set, and the import can wait
            return function(*arguments, **keywords)
        token = _CALLERS_MODE.set(_Mode.current())
        try:
            with _Mode().applied():
                return function(*arguments, **keywords)
        finally:
            _CALLERS_MODE.reset(token)

    return wrapped


def in_callers_mode(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap the user's function, which may count on the mode that `with_gradients` has left."""
    mode = _CALLERS_MODE.get()
    if mode is None or mode == _Mode():
        return function

    def call(texts: Any) -> Any:
        with mode.applied():
            return function(texts)

    call.__name__ = getattr(function, "__name__", type(function).__name__)
    return call


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute float32 as float32: with no TF32, which keeps only 10 bits of each number.

    On a GPU, torch uses TF32 for convolutions by default.
    """
    import torch

    backends: Any = torch.backends
    kernels = (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.matmul)
    before = [kernel.fp32_precision for kernel in kernels]
    for kernel in kernels:
        kernel.fp32_precision = "ieee"
    try:
        yield
    finally:
        for kernel, precision in zip(kernels, before, strict=True):
            kernel.fp32_precision = precision
