"""The conda environments against the pins of `make setup`."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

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


def lacking(environment):
    """The project's dependencies that the environment does not list."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = re.findall(r"- ([\w-]+)=", (ROOT / f"envs/{environment}.yaml").read_text())
    listed = {name.replace("pytorch-cpu", "torch") for name in listed}
    return {re.match(r"[\w-]+", each)[0] for each in project["dependencies"]} - listed


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_an_environment_has_all_that_a_job_may_import(name):
    assert lacking(name) == {"snakemake", "typer"}  # the doors' own


def test_the_use_environment_has_all_that_its_jobs_import():
    absent = lacking("use")
    modules = [
        module
        for module, sources in packages_distributions().items()
        if absent & {name.lower().replace("_", "-") for name in sources} and module.isidentifier()
    ]
    assert "torch" in modules
    code = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    code += "import subvert.workflow.steps.measure, subvert.metrics.similarity"
    subprocess.run([sys.executable, "-c", code], check=True)
