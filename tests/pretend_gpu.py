"""A second device on the CPU, as strict as CUDA about where each tensor lies.

It computes as the CPU does. It refuses to mix its tensors with the host's or to give them to NumPy,
and notes each call that would make the host wait for a GPU.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 1)
_READS = {"item", "tolist", "cpu", "__bool__", "__int__", "__float__", "__index__", "equal"}
_READS |= {"nonzero", "masked_select", "masked_scatter", "unique"}  # their shapes need the values
_UPLOADS = {"tensor", "new_tensor", "as_tensor"}  # from pageable memory, which waits as well
_MAY_MIX = {"__getitem__", "__setitem__", "copy_", "_has_compatible_shallow_copy_type", "__set__"}


def is_on_device(value):
    return isinstance(value, torch.Tensor) and getattr(value, "_on_device", False)


def _placed(result, on_device):
    for leaf in tree_leaves(result):
        if isinstance(leaf, torch.Tensor):
            leaf._on_device = on_device
    return result


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.waits = []
        self.calls = 0  # of functions and methods; reading a tensor's attribute is not one

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        self.calls += name != "__get__"
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        placed = any(map(is_on_device, tensors))
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        if name == "__get__" and placed:
            pretended = {"device": DEVICE, "is_cpu": False}
            if (attribute := function.__self__.__name__) in pretended:
                return pretended[attribute]
        if name == "__set__" and function.__self__.__name__ == "data":
            args[0]._on_device = is_on_device(args[1])
        if placed and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU cannot become an array")
        if name in ("to", "cpu", "type_as"):
            return self._move(function, args, kwargs, devices, tensors)
        mixed = placed and any(not is_on_device(t) and t.ndim for t in tensors)
        if mixed and not (name in _MAY_MIX and (name[2:5] != "get" or is_on_device(args[0]))):
            raise RuntimeError(f"{name} has tensors on both the GPU and the host")
        on_device = DEVICE in devices if devices else placed
        by_mask = name == "__getitem__" and any(t.dtype == torch.bool for t in tensors[1:])
        if (placed and (name in _READS or by_mask)) or (on_device and name in _UPLOADS):
            self.waits.append(name)
        result = function(*args, **kwargs)
        return result if tensors and result is tensors[0] else _placed(result, on_device)

    def _move(self, function, args, kwargs, devices, tensors):
        before = is_on_device(args[0])
        after = DEVICE in devices if devices else is_on_device(tensors[-1])
        after = after and function.__name__ != "cpu"
        result = function(*args, **kwargs)
        if before != after:
            self.waits.append("to")
            result = result.clone()
        return _placed(result, after)
