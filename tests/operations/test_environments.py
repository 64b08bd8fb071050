"""The conda environments against the pins of `make setup`."""

import re

import pytest
from commands import ROOT


@pytest.mark.parametrize("name", ["cpu", "gpu", "use"])
def test_an_environment_takes_the_projects_pins_from_pip(name):
    pins = (ROOT / "constraints.txt").read_text().lower().replace("_", "-").splitlines()
    wanted = re.findall(r"^      - (.*)$", (ROOT / f"envs/{name}.yaml").read_text(), re.M)
    assert wanted and set(wanted) <= set(pins)
