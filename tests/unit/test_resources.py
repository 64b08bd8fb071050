"""What the jobs ask for, and what is checked before the first of them."""

import shlex
import shutil
import sys
from types import SimpleNamespace

import pytest
import torch
import yaml
from commands import ROOT
from safetensors.torch import load_file

from subvert.errors import InputError
from subvert.workflow import preflight
from subvert.workflow.config.schema import WorkflowConfig
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.resources import SETTLED, advice_on_shards, settle
from subvert.workflow.running import _job_of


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


def with_pickled_weights(model, folder):
    """As XLNet's repository is."""
    shutil.copytree(model, folder)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return str(folder)


def test_a_base_with_pickled_weights_is_refused_with_a_line_that_mends_it(
    zoo, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    base = with_pickled_weights(zoo.base("xlnet"), tmp_path / "xlnet")
    with pytest.raises(InputError, match=r"give \./xlnet-safetensors") as refusal:
        preflight.check_inputs(config_of(base=base))
    _, flag, code, *words = shlex.split(str(refusal.value).splitlines()[-1])
    monkeypatch.setattr(sys, "argv", [flag, *words])
    exec(code, {})
    preflight.check_inputs(config_of(base="./xlnet-safetensors"))
    old, new = (load_file(f"{f}/model.safetensors") for f in (zoo.base("xlnet"), words[-1]))
    torch.testing.assert_close(new, old)


@pytest.mark.parametrize(
    ("method", "key"),
    [("textfooler", "encoder"), ("bert-attack", "masked_lm"), ("gbda", "language_model")],
)
def test_an_attacks_own_model_needs_safetensors_too(zoo, tmp_path, method, key):
    settings = {key: with_pickled_weights(zoo.base("bert"), tmp_path / "old")}
    attack = {"method": method, "settings": zoo.quick_settings(method) | settings}
    with pytest.raises(InputError, match="old has no safetensors"):
        preflight.check_inputs(config_of(attack, base=zoo.base("bert")))


def test_only_a_hubs_training_split_may_be_large():
    plan = WorkflowPlan.from_config(
        yaml.safe_load((ROOT / "workflow/presets/paper.yaml").read_text())
    )
    assert plan.may_be_large("amazon") and not plan.may_be_large("amazon", "test")
    assert not WorkflowPlan(config_of()).may_be_large("toy")


def test_a_guess_about_the_data_is_printed_once_and_clean_data_gets_none(zoo, tmp_path, capsys):
    base = zoo.base("bert")
    capsys.readouterr()
    preflight.check_inputs(config_of(base=base))
    assert capsys.readouterr().err == ""
    rows = "text,label\nЭто очень хороший фильм,good\nЭто очень плохой фильм,bad\n"
    (path := tmp_path / "rows.csv").write_text(rows, encoding="utf-8")
    data = {"task": "text", "train": str(path), "test": str(path)}
    preflight.check_inputs(config_of(base=base, datasets={"toy": data}))
    assert capsys.readouterr().err.count("datasets.toy: 2 of 2 texts do not seem to be Eng") == 1


@pytest.mark.parametrize(
    ("gpu", "named", "device"), [(1, None, "cuda"), (1, "cuda:1", "cuda:1"), (None, None, None)]
)
def test_a_job_that_holds_a_gpu_cannot_fall_to_the_cpu(gpu, named, device):
    job = SimpleNamespace(
        rule="train", config={"hardware": {"device": named}}, params={"on_gpu": True}, input=[]
    )
    job.log, job.output, job.resources = ["results/logs/a"], ["results/a"], {"gpu": gpu}
    assert _job_of(job).hardware.device == device
