"""What the jobs ask for, and what is checked before the first of them."""

import sys

import pytest
import yaml
from commands import ROOT

from subvert.errors import InputError
from subvert.settings.workflow import WorkflowConfig
from subvert.stages import preflight
from subvert.workflow.resources import SETTLED, advice_on_shards, settle


def config_of(attack=None, columns=(), base="bert", **keys):
    run = {"data": "toy", "victim": "new", "attack": "one"}
    data = {"task": "text", "train": "sample:dbpedia/test", "test": "sample:dbpedia/test"}
    table = {"name": "main", "title": "A", "columns": ["success", *columns], "runs": [run]}
    values = {
        "datasets": {"toy": data},
        "models": {"new": {"base": base, "data": "toy"}},
        "attacks": {"one": attack or {"method": "deepwordbug"}},
        "tables": [table],
    }
    return WorkflowConfig.parse(values | keys)


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in SETTLED:
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


@pytest.mark.parametrize("cores_of_the_job", [4, 64])  # with Slurm's confinement, and without
def test_a_cluster_job_has_what_the_main_process_asked_for(cores_of_the_job):
    config = config_of(threads="half")
    asked = settle(config, 8, offered=2, is_main=True)
    assert asked == settle(config, cores_of_the_job, offered=None, is_main=False) == (4, 1, "gpu")
    assert settle(config, 2, offered=None, is_main=True) == (1, None, "cpu")


def test_an_attack_that_needs_use_gets_an_environment_with_tensorflow():
    config = config_of({"method": "textfooler", "settings": {"encoder": "use"}})
    assert settle(config, 8, offered=None, is_main=True) == (4, None, "gpu")


def test_shards_too_small_for_a_gpu_are_named():
    assert "shard_rows: 50" in advice_on_shards(config_of(), gpus=1)
    assert advice_on_shards(config_of(), gpus=None) is None
    assert advice_on_shards(config_of(shard_rows=100), gpus=1) is None  # all the rows
    paper = yaml.safe_load((ROOT / "workflow/presets/paper.yaml").read_text())
    assert advice_on_shards(WorkflowConfig.parse(paper), gpus=1) is None


@pytest.mark.parametrize(
    ("keys", "missing"),
    [
        ({"columns": ["languagetool_errors"]}, "LanguageTool needs"),
        ({"columns": ["harper_errors"]}, "Node.js"),
        ({"columns": ["use_similarity"]}, "TensorFlow"),
        ({"attack": {"method": "textfooler", "settings": {"encoder": "use"}}}, "TensorFlow"),
    ],
)
def test_what_conda_brings_need_not_be_here(zoo, monkeypatch, tmp_path, keys, missing):
    config = config_of(base=zoo.base("bert"), **keys)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorflow_hub", None)
    preflight.check_inputs(config, with_conda=True)
    with pytest.raises(InputError, match=missing):
        preflight.check_inputs(config)
