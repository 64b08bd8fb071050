"""What each kind of change reruns, on the real Snakefile.

Planning opens no model, so the files here hold a word each, and `--touch` records them as built.
By default Snakemake starts for some rows, and the shards' parameters are compared for the others.
"""

import ast
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from commands import ROOT, snakemake
from huggingface_hub import constants

from subvert.attacks.catalogue import ATTACKS, cheapest_first
from subvert.metrics.catalogue import METRICS
from subvert.models.hardware.runtime import Runtime
from subvert.runner.referee import Referee
from subvert.workflow.config.experiment import DataSpec
from subvert.workflow.launch import claim
from subvert.workflow.plan import WorkflowPlan
from subvert.workflow.scaffold import write_workflow
from subvert.workflow.sources import Sources

ONWARDS = {"merge_shards", "metric", "table", "report_page"}
RUNS = {"own": ("trained", "deepwordbug"), "given": ("given", "zeroe"), "hub": ("hub", "pwws")}
CONFIG = {
    "shard_rows": 250,
    "metrics": {"similarity": "encoder"},
    "datasets": {"toy": {"task": "text", "train": "train.csv", "test": "test.csv", "rows": 500}},
    "models": {
        "trained": {"base": "base", "data": "toy"},
        "given": {"checkpoint": "model"},
        "hub": {"checkpoint": "someone/model"},
    },
    "attacks": {name: {"method": name} for name in ("deepwordbug", "pwws", "bae")}
    | {"zeroe": {"method": "zeroe", "settings": {"font": "font.ttf"}}},
    "tables": [
        {
            **{"name": name, "title": name, "runs": [{"data": "toy", "victim": v, "attack": a}]},
            "columns": ["words_changed", *["similarity"] * (name == "own")],
        }
        for name, (v, a) in RUNS.items()
    ],
}
COMMIT = "hub/models--someone--model/refs/main"
GIVEN = ["train.csv", "test.csv", "font.ttf", COMMIT]
GIVEN += [f"{m}/{f}" for m in ("base", "model", "encoder") for f in ("config.json", "weights")]


class Project:
    def __init__(self, folder):
        self.folder, self.config = folder, yaml.safe_load(yaml.safe_dump(CONFIG))

    def run(self, *arguments):
        paths = {"HF_HUB_CACHE": self.folder / "hub"}
        if (self.folder / "site").exists():
            paths["PYTHONPATH"] = self.folder / "site"
        environment = os.environ | {"HF_HUB_OFFLINE": "1"} | {k: str(v) for k, v in paths.items()}
        code, log = snakemake(self.folder, self.config, *arguments, env=environment)
        assert code == 0, log
        return log

    def planned(self):
        """Each job's rule and outputs."""
        found = re.findall(r"rule (\w+):\n(?: +input: .*\n)? +output: (.*)", self.run("-n"))
        return [(rule, outputs.split(", ")) for rule, outputs in found]

    def parameters(self):
        """By shard: its own, and those of the jobs that make its rows and its model."""
        plan = WorkflowPlan.from_config(self.config)
        sources, found = Sources.find(plan.named(), [], plan.paths.results, False), {}
        for name, run in plan.runs.items():
            before = [plan.data(run.data, "test")]
            if not plan.config.models[run.victim].checkpoint:
                before += [plan.data(run.data, "train"), plan.training(run.victim)]
            for number in range(len(plan.shard_files(name))):
                jobs = [*before, plan.shard(name, number)]
                found[f"{name}/shards/{number}"] = list(map(sources.resolved, jobs))
        return found

    def set(self, path, value):
        *parents, last = path.split(".")
        inner = self.config
        for key in parents:
            inner = inner[int(key)] if key.isdigit() else inner.setdefault(key, {})
        inner[last] = value

    def write(self, name, text="other", date=None):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if date is not None:
            os.utime(path, (date, date))

    def source_of(self, module):
        """In a copy of the package, which the project then runs on."""
        if not (site := self.folder / "site").exists():
            shutil.copytree(ROOT / "src/subvert", site / "subvert")
        return site / f"{module.replace('.', '/')}.py"

    def edit(self, module):
        with self.source_of(module).open("a") as file:
            file.write("EDITED = True\n")

    def edit_attack(self, name):
        self.edit(ATTACKS[name].modules()[-1])


def cosmetics(project):
    """Other docstrings, annotations and layout, and no comment but a new one."""
    for path in (project.source_of(Referee.__module__), project.folder / "scripts/attack.py"):
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                node.returns = ast.Name("object")
                node.body.insert(0, ast.Expr(ast.Constant("Another docstring.")))
            elif isinstance(node, ast.arg) and node.annotation:
                node.annotation = ast.Name("object")
        path.write_text(f"# A comment\n{ast.unparse(tree)}\n", "utf-8")


def dates(project):
    for name in (*GIVEN, "scripts/attack.py", "scripts/train.py"):
        (project.folder / name).touch()


def hardware(project):
    project.set("hardware", {"device": "cuda", "batch_tokens": 64, "searches": 3})
    project.set("threads", 1)


def shards(*tables, numbers=(0, 1)):
    return {f"toy/{'/'.join(RUNS[table])}/shards/{n}" for table in tables for n in numbers}


# For each row: the change, the shards that it reruns, and the count of jobs in all.
CHANGES = {
    "Nothing": (lambda p: None, set(), 0),
    "The device, threads or batch size of `hardware`": (hardware, set(), 0),
    "A comment, docstring or annotation in the code or a script": (cosmetics, set(), 0),
    "The date of a data file, a model or a script": (dates, set(), 0),
    "A model's card": (lambda p: p.write("model/README.md"), set(), 0),
    "An attack that no table shows": (lambda p: p.set("attacks.bae.settings.window", 3), set(), 0),
    "Code that no job imports, such as that attack's": (lambda p: p.edit_attack("bae"), set(), 0),
    "A table's title": (lambda p: p.set("tables.1.title", "New"), set(), 2),
    "A new column": (lambda p: p.config["tables"][1]["columns"].append("similarity"), set(), 3),
    "A metric's model": (lambda p: p.write("encoder/weights"), set(), 3),
    "A metric's code": (lambda p: p.edit(METRICS["similarity"].__module__), set(), 5),
    "An attack's setting": (lambda p: p.set("attacks.zeroe.settings.tries", 3), shards("given"), 6),
    "An attack's code": (lambda p: p.edit_attack("zeroe"), shards("given"), 6),
    "A file that an attack's setting names": (lambda p: p.write("font.ttf"), shards("given"), 6),
    "Code that all attacks share": (lambda p: p.edit(Referee.__module__), shards(*RUNS), 17),
    "Code that runs a model": (lambda p: p.edit(Runtime.__module__), shards(*RUNS), 18),
    "Code that declares settings, such as the catalogue of attacks": (
        lambda p: p.edit(cheapest_first.__module__),
        shards(*RUNS),
        20,
    ),
    "The precision": (lambda p: p.set("hardware.precision", "bfloat16"), shards(*RUNS), 17),
    "Rows, from 500 to 1,000": (
        lambda p: p.set("datasets.toy.rows", 1000),
        shards(*RUNS, numbers=(2, 3)),
        17,
    ),
    "A given model's weights, even under an older date": (
        lambda p: p.write("model/weights", date=0),
        shards("given"),
        6,
    ),
    "A hub model's commit": (lambda p: p.write(COMMIT), shards("hub"), 6),
    "A training setting": (lambda p: p.set("models.trained.training.epochs", 1), shards("own"), 8),
    "The training file": (lambda p: p.write("train.csv"), shards("own"), 9),
    "The test file, even under an older date": (
        lambda p: p.write("test.csv", date=0),
        shards(*RUNS),
        18,
    ),
    "The seed": (lambda p: p.set("seed", 1), shards(*RUNS), 18),
}
HARMLESS = [row for row, (_, _, count) in CHANGES.items() if not count]
OF_CODE = [row for row in CHANGES if "code" in row.lower()]
STARTED = [
    *("An attack's code", "Code that runs a model", "A metric's model", "The training file"),
    "Code that declares settings, such as the catalogue of attacks",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built"))
    write_workflow(project.folder)
    for name in GIVEN:
        project.write(name, "first")
    for _, outputs in project.planned():
        for output in outputs:
            project.write(output)
    project.run("--touch", "--forceall", "--no-hooks")
    return project.folder


# The rules that each change reruns.
RERUN = {
    "Nothing": "",
    "The device, threads or batch size of `hardware`": "",
    "A comment, docstring or annotation in the code or a script": "",
    "The date of a data file, a model or a script": "",
    "A model's card": "",
    "An attack that no table shows": "",
    "Code that no job imports, such as that attack's": "",
    "A table's title": "table report_page",
    "A new column": "metric table report_page",
    "A metric's model": "metric table report_page",
    "A metric's code": "metric table report_page",
    "An attack's setting": "attack_shard onwards",
    "An attack's code": "attack_shard onwards",
    "A file that an attack's setting names": "attack_shard onwards",
    "Code that all attacks share": "attack_shard onwards",
    "Code that runs a model": "train attack_shard onwards",
    "Code that declares settings, such as the catalogue of attacks": (
        "prepare_data train attack_shard onwards"
    ),
    "The precision": "attack_shard onwards",
    "Rows, from 500 to 1,000": "attack_shard onwards",
    "A given model's weights, even under an older date": "attack_shard onwards",
    "A hub model's commit": "attack_shard onwards",
    "A training setting": "train attack_shard onwards",
    "The training file": "prepare_data train attack_shard onwards",
    "The test file, even under an older date": "prepare_data attack_shard onwards",
    "The seed": "train attack_shard onwards",
}


@pytest.mark.parametrize("row", [row for row in CHANGES if row not in OF_CODE])
def test_a_change_reaches_the_parameters_of_just_its_shards(tmp_path, monkeypatch, row):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    project, (change, expected_shards, _) = Project(tmp_path), CHANGES[row]
    for name in (*GIVEN, "scripts/attack.py"):
        project.write(name, "first")
    before = project.parameters()
    change(project)
    changed = {shard for shard, jobs in project.parameters().items() if jobs != before.get(shard)}
    assert changed == expected_shards


def test_the_changes_that_rerun_nothing_rerun_nothing_together(built, tmp_path):
    project = Project(shutil.copytree(built, tmp_path / "project"))
    for row in HARMLESS:
        CHANGES[row][0](project)
    assert project.planned() == []


@pytest.mark.parametrize(
    "row",
    [pytest.param(row, marks=[pytest.mark.exhaustive] * (row not in STARTED)) for row in CHANGES],
)
def test_a_change_reruns_what_the_manual_says(built, tmp_path, row):
    project = Project(shutil.copytree(built, tmp_path / "project"))
    change, expected_shards, count = CHANGES[row]
    change(project)
    jobs = project.planned()
    rules = set(RERUN[row].replace("onwards", " ".join(ONWARDS)).split())
    assert {rule for rule, _ in jobs} == rules
    found = [Path(outputs[0]).with_suffix("") for rule, outputs in jobs if rule == "attack_shard"]
    assert {path.relative_to("results/runs").as_posix() for path in found} == expected_shards
    assert len(jobs) == count


def test_no_file_is_trusted_without_snakemakes_record_of_it(built, tmp_path, monkeypatch):
    project = Project(shutil.copytree(built, tmp_path / "project"))
    shard = "results/runs/toy/given/zeroe/shards/1.parquet"
    project.run("--cleanup-metadata", shard)
    assert [outputs for rule, outputs in project.planned() if rule == "attack_shard"] == [[shard]]

    monkeypatch.chdir(project.folder)
    claim(Path("results"))
    shutil.rmtree(".snakemake")
    with pytest.raises(AssertionError, match=r"beside another \.snakemake folder"):
        project.planned()


def test_a_folders_version_ignores_what_is_hidden(tmp_path):
    def version():
        return Sources.find(
            [DataSpec(task="text", test=str(tmp_path))], [], "results", False
        ).versions

    project, first = Project(tmp_path), version()
    project.write(".git/index")
    assert version() == first
    project.write("README.md")  # a data set's card declares its splits
    assert version() != first
