"""Read the code blocks of a page of the manual, and run them with tiny models."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
import torch
import transformers as hf
import yaml
from commands import ROOT, snakemake
from snakemake.utils import update_config

from subvert.workflow.plan import WorkflowPlan

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEFAULT = (ROOT / "config.yaml").read_text()
RECIPE = "# serve.py"
VERDICTS = {0: "pass", 1: "regression", 3: "inconclusive"}


def blocks(page, language=r"\w*"):
    return re.findall(rf"^```(?:{language})\n(.*?)^```$", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    """Each as a list of words, without the folder of its program."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line.removeprefix(".venv/bin/"), comments=True) for line in lines]


def run_commands(page, project, subvert):
    for block in blocks(page, "csv"):
        (project / "films.csv").write_text(block)
    for program, *words in commands(page):
        if program == "subvert":
            code, printed, error = subvert(*unredirected(words))
            if words[0] == "gate":  # the next test holds each to a known verdict
                assert code in VERDICTS and f"gate: {VERDICTS[code]}" in printed, error
            else:
                assert code == 0, error
            assert printed and "Traceback" not in error
        elif program == "make":  # `make test` would call itself
            subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True)
        elif "--configfile" in words:  # test_papers.py runs the others
            plan_preset(project, words)


def unredirected(words):
    return words[:-2] if ">" in words else words


def plan_preset(project, words):
    for data in yaml.safe_load((ROOT / "workflow/presets/cpu.yaml").read_text())[
        "datasets"
    ].values():
        (project / data["test"]).parent.mkdir(parents=True, exist_ok=True)
        for split in ("train", "test"):
            (project / data[split]).touch()
    if not (project / "results/published").exists():
        shutil.copytree(ROOT / "results/published", project / "results/published")
    words = [ROOT / word if word.startswith("workflow/") else word for word in words]
    code, log = snakemake(project, {}, *words, "--dry-run")
    assert code == 0 and "attack_shard" in log, log[-2000:]


def plan_configs(page):
    usual = WorkflowPlan.from_config(yaml.safe_load(DEFAULT))
    for block in blocks(page, "yaml"):
        config, added = yaml.safe_load(DEFAULT), yaml.safe_load(block)
        update_config(config, added)
        run = {"data": "dbpedia", "victim": "minilm-dbpedia"}
        runs = [{**run, "attack": name} for name in added.get("attacks", ())]
        runs += [
            {"data": "snips", "victim": name, "attack": "zeroe"} for name in added.get("models", ())
        ]
        if runs:
            config["tables"] = [{"name": "t", "title": "T", "columns": ["success"], "runs": runs}]
        planned = WorkflowPlan.from_config(config).runs
        assert len(planned) >= len(runs) > 0 or set(planned) - set(usual.runs)


def run_recipe(block, page, project, subvert):
    if "onnx" in block:
        pytest.importorskip("onnxscript")
        network = hf.AutoModelForSequenceClassification.from_pretrained("MODEL").eval()
        batch = dict(
            hf.AutoTokenizer.from_pretrained("MODEL")(
                ["a b c", "d"], padding=True, return_tensors="pt"
            )
        )
        sizes = {name: {0: "texts", 1: "length"} for name in batch}
        torch.onnx.export(network, (), "model.onnx", kwargs=batch, dynamic_shapes=sizes)
    (project / "serve.py").write_text(block)
    attack = blocks(page, "text")[0].splitlines()[0].split()[1:]
    code, _, error = subvert(*attack, "--max-queries", 100, "--own-predictions")
    summary = json.loads((project / "audit/summary.json").read_text())
    assert code == summary["errors"] == summary["untried"] == 0, error
    assert summary["success"]["count"] or "CausalLM" in block  # the tiny one has learnt nothing
    assert set(summary["model"]["labels"]) == {"negative", "positive"}


def run_python(block, endpoint):
    address, asked = endpoint
    exec(block.replace("localhost:8000", address), names := {})
    if "\nassert " not in block:  # such a block checks itself
        assert names["audit"].success_rate.count > 0 == names["audit"].summary["errors"]
    if "localhost" in block:
        assert names["audit"].summary["calls"] == len(asked)


def install_plug_ins(page, folder, monkeypatch):
    """Install the page's attack and metric as a package would, beside one of each that is lost."""
    codes, projects = blocks(page, "python"), blocks(page, "toml")
    lines = []
    (info := folder / "stutter-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stutter\nVersion: 1\n")
    for code, project in zip(codes, projects, strict=True):
        ((group, points),) = tomllib.loads(project)["project"]["entry-points"].items()
        lines += [f"[{group}]", *(f"{name} = {value}" for name, value in points.items())]
        lines.append("lost = nowhere:Lost")
        (folder / code.split()[1]).write_text(code)
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder
