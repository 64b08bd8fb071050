"""The conda environments against the pins of `make setup`."""

import re

import pytest
from commands import ROOT


@pytest.mark.parametrize("name", ["cpu", "gpu", "use"])
def test_an_environment_takes_the_projects_pins_from_pip(name):
    pins = (ROOT / "constraints.txt").read_text().lower().replace("_", "-").splitlines()
    wanted = re.findall(r"^      - (.*)$", (ROOT / f"envs/{name}.yaml").read_text(), re.M)
    assert wanted and set(wanted) <= set(pins)


def test_the_gpu_environment_can_run_attacks_that_need_use():
    gpu, use = ((ROOT / f"envs/{name}.yaml").read_text() for name in ("gpu", "use"))
    assert set(re.findall(r"^      - .*$", use, re.M)) <= set(gpu.splitlines())
