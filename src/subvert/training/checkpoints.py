"""Weights and optimiser state in one safetensors file, so that training can go on after a kill."""

import json
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from subvert.storage import disk, store
from subvert.training.learner import Learner

KIND = "checkpoint"
FILE_NAME = "checkpoint.safetensors"
SAVE_SECONDS = 60.0
_MAX_TIME_SAVING = 0.05  # on a slow disk, saves come less often to keep within this share


class Checkpoints:
    def __init__(self, folder: Path, request: Mapping[str, Any]) -> None:
        """`request` holds all that decides the weights. The folder is this run's alone."""
        self.folder, self.request = folder, json.loads(json.dumps(request))
        self.path = folder / FILE_NAME
        self._due = time.perf_counter() + SAVE_SECONDS

    def earlier_request(self) -> dict[str, Any] | None:
        """Return the request of the checkpoint, or None if that is missing or was cut short."""
        return self._stamp().get("request")

    def restore(self, learner: Learner) -> dict[str, Any]:
        """Load this request's checkpoint and return its `state`, which is empty without one."""
        stamp = self._stamp()
        if stamp.get("request") != self.request:
            return {}
        names = {parameter: name for name, parameter in learner.network.named_parameters()}
        ordered = [p for group in learner.optimiser.param_groups for p in group["params"]]
        moments: dict[int, dict[str, Tensor]] = {}
        places = {names[parameter]: place for place, parameter in enumerate(ordered)}
        with safe_open(self.path, "pt") as file:
            for key in file.keys():  # noqa: SIM118, it is no dict
                part, name = key.split("/", 1)
                if part == "weight":
                    ordered[places[name]].data.copy_(file.get_tensor(key))
                else:
                    moments.setdefault(places[name], {})[part] = file.get_tensor(key).clone()
        learner.optimiser.load_state_dict({**learner.optimiser.state_dict(), "state": moments})
        return stamp["state"]

    def save_if_due(self, learner: Learner, state: Mapping[str, Any]) -> None:
        if time.perf_counter() >= self._due:
            self.save(learner, state)

    def save(self, learner: Learner, state: Mapping[str, Any]) -> None:
        started = time.perf_counter()
        tensors = {
            f"{part}/{name}": tensor.detach().contiguous()
            for name, weight in learner.network.named_parameters()
            for part, tensor in {
                "weight": weight,
                **learner.optimiser.state.get(weight, {}),
            }.items()
        }
        stamp = store.stamp_of(KIND, {"request": self.request, "state": state})
        with disk.atomic_path(self.path) as partial:
            save_file(tensors, partial, {"subvert": json.dumps(stamp)})
        now = time.perf_counter()
        self._due = now + max(SAVE_SECONDS, (now - started) / _MAX_TIME_SAVING)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _stamp(self) -> dict[str, Any]:
        try:
            with safe_open(self.path, "pt") as file:
                stamp = json.loads(file.metadata()["subvert"])
        except (FileNotFoundError, SafetensorError):
            return {}
        store.check_version(self.path, stamp["format_version"])
        return stamp
