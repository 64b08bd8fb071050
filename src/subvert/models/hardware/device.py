"""Choose the device, and say why if a GPU cannot be used. Torch lists unusable cards too."""

import logging
import warnings
from functools import cache

import torch

from subvert.errors import InputError, first_line
from subvert.errors.messages import is_out_of_memory
from subvert.scheduling.gpus import visible_gpus

_USE_THE_CPU = "For the CPU, give --device cpu, or `hardware: {device: cpu}` in a config."


def choose_device(asked: str | None) -> torch.device:
    """Choose a device. A broken GPU is an error if it was asked for, and else only a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "CUDA initialization")  # the fault below says the same
        if asked == "cpu" or not (asked or torch.cuda.device_count() or visible_gpus()):
            return torch.device("cpu")
        device = torch.device(asked or "cuda")
        fault = _fault_of(device)
    if fault is None:
        return device
    if asked:
        raise InputError(f"There is no device {device} that torch can use. {fault}\n{_USE_THE_CPU}")
    _warn_once(f"Running on the CPU, because the GPU cannot be used. {fault}")
    return torch.device("cpu")


def _fault_of(device: torch.device) -> str | None:
    cards = torch.cuda.device_count()
    if 0 < cards <= (device.index or 0):
        return f"This machine shows {cards} GPU(s), and the first is cuda:0."
    try:
        # A driver that is too old fails at the start, and a card that is too old at a kernel.
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        if is_out_of_memory(error):
            raise
        return f"Torch says: {first_line(error)}\n{_requirement()}"
    return None


def _requirement() -> str:
    needs = f"torch {torch.__version__} needs a driver and a card that support its CUDA"
    if torch.version.cuda is None:
        needs = f"torch {torch.__version__} is built without CUDA"
    elif torch.version.cuda.startswith("13."):
        needs = f"torch {torch.__version__} needs NVIDIA driver 580 and a Turing card, or later"
    return f"{needs}. https://pytorch.org/get-started/locally/ has builds for other machines."


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
