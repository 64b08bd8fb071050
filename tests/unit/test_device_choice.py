"""Cards and drivers that this machine lacks, answering as torch's own calls do on them."""

import platform
import warnings

import pytest
import torch
from torch.nn.attention import SDPBackend, _cur_sdpa_kernel_backends
from torch.overrides import TorchFunctionMode

from subvert.errors import InputError
from subvert.models.hardware import device
from subvert.models.hardware.runtime import Runtime
from subvert.settings.run import Hardware

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040)."
OLD_CARD = "CUDA error: no kernel image is available for execution on the device"


class Cards(TorchFunctionMode):
    """The driver counts each card, whether or not torch can run it."""

    def __init__(self, monkeypatch, capabilities, fault=None):
        super().__init__()
        self.fault = fault
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2**36, 2**36))
        monkeypatch.setattr(
            torch.cuda, "get_device_capability", lambda device: capabilities[device.index or 0]
        )

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if str(kwargs.get("device")).startswith("cuda"):
            if self.fault:
                raise RuntimeError(self.fault)
            kwargs = kwargs | {"device": "cpu"}
        return function(*args, **kwargs)


@pytest.fixture(autouse=True)
def afresh():
    device._warn_once.cache_clear()
    before = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(True)
    yield
    torch.backends.cuda.enable_cudnn_sdp(before)


@pytest.mark.parametrize("fault", [OLD_DRIVER, OLD_CARD])
def test_a_gpu_that_cannot_run_is_refused_if_asked_for_and_else_named(monkeypatch, caplog, fault):
    with Cards(monkeypatch, [(7, 0)], fault):
        with pytest.raises(InputError, match="--device cpu") as refusal:
            Runtime.choose(Hardware(device="cuda"))
        assert Runtime.choose(Hardware(device="cpu")).device.type == "cpu" and not caplog.messages
        assert [Runtime.choose().device.type for _ in range(2)] == ["cpu", "cpu"]
    (warning,) = caplog.messages
    assert warning.startswith("Running on the CPU")
    assert all(
        fault in told and torch.__version__ in told for told in (warning, str(refusal.value))
    )


def test_a_machine_with_no_gpu_is_not_warned(monkeypatch, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with Cards(monkeypatch, []), warnings.catch_warnings(action="error"):
        assert Runtime.choose().device.type == "cpu" and not caplog.messages


def test_a_card_that_is_full_stops_the_run(monkeypatch):
    with (
        Cards(monkeypatch, [(9, 0)], "CUDA error: out of memory"),
        pytest.raises(RuntimeError, match="out of memory"),
    ):
        Runtime.choose()


def test_the_chosen_card_decides_the_precision(monkeypatch):
    with Cards(monkeypatch, [(7, 5), (9, 0)]):
        chosen = [Runtime.choose(Hardware(device=name)).dtype for name in (None, "cuda:1")]
        with pytest.raises(InputError, match="shows 2 GPU"):
            Runtime.choose(Hardware(device="cuda:2"))
    assert chosen == [torch.float32, torch.bfloat16]


def test_attention_on_a_gpu_needs_no_plan_for_each_shape(monkeypatch):
    before = set(_cur_sdpa_kernel_backends())
    with Cards(monkeypatch, [(9, 0)]):
        Runtime.choose()
    after = set(_cur_sdpa_kernel_backends())
    assert before - after == {SDPBackend.CUDNN_ATTENTION}
    assert SDPBackend.EFFICIENT_ATTENTION in after  # the other fast one that takes a mask


@pytest.mark.skipif(platform.machine() != "x86_64" or not torch.version.cuda, reason="other build")
def test_the_pinned_torch_needs_what_the_manual_says():
    """CUDA 13 needs driver 580, and sm_75 is Turing: docs/cluster.md."""
    assert torch.version.cuda.startswith("13.") and "driver 580" in device._requirement()
    assert torch._C._cuda_getArchFlags().startswith("sm_75 ")
