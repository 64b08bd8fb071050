"""The scripts of benchmarks/, at toy size. Nothing here looks at a time."""

import ast
import importlib
import multiprocessing
import os
import re
import sys

import forks
import pandas as pd
import pytest
import yaml
from commands import ROOT
from hub_names import SST2, link_tiny_models
from toy_files import write_rows

from subvert.records import Target

FOLDER = ROOT / "benchmarks"
# The first runs under TextAttack's own Python, and the second hands its arguments to Snakemake.
NO_HELP = ("textattack_side.py", "overhead.py", "run.py")
COMMANDS = [
    path.name
    for path in sorted(FOLDER.glob("*.py"))
    if re.search(r"typer\.(run|Typer)|argparse", path.read_text("utf-8"))
    and path.name not in NO_HELP
]


def slow(*values, marks=()):
    return pytest.param(*values, marks=[pytest.mark.exhaustive, *marks])


# Each with the rows of its table. The rest need TextAttack, the history or a long run.
RUNS = [
    ("ablation.py data/sst2/test.parquet --rows 2 --change prune", 2),
    ("batching.py data --attack deepwordbug --rows 2", 3),
    slow("precision.py data/sst2/test.parquet --rows 2", 3),
    slow("strength.py data function --rows 2", 4),
    slow(f"one_edit.py truth data toy {SST2} --rows 6 --longest 99", 3),
    slow("baselines.py data --rows 1 --slow-rows 1", 12, marks=[pytest.mark.hub]),  # for Harper
    slow("defences.py data --rows 1 --noise-rows 2", 4),
    slow("gpu.py --rows 2 --single-rows 1 --checks 1 --layers 1 --width 32 --attack scalpel", 1),
    slow("lengths.py zeroe --characters 100 --tokens 16 --victim network", 1),
    slow("leaks.py data --rows 2", 2),
    slow(
        f"levers.py data --victim {SST2} --rows 16 --validation-rows 2 --lever none --lever plain",
        2,
    ),
    slow("meaning.py long", 3),
    slow("overhead.py", 2),
    slow("papers.py data --rows 1", 2),
    slow(f"resume.py {SST2} data/sst2/train.parquet --rows 40", 1),
    slow("rows.py --rows 2", 2),
    slow("saved_baseline.py data --rows 4", 2),
    slow("scaling.py data --rows 1 --long-rows 1", 5),
    slow("tasks.py data conll2003 --rows 1", 1),
]


@pytest.fixture(scope="module")
def project(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")
    link_tiny_models(zoo, folder)
    for name in ("data/sst2", "data/conll2003", "data/imdb", "long/sst2"):
        (folder / name).mkdir(parents=True)
    for split, rows in (("train", 64), ("test", 12)):
        write_rows(folder / f"data/sst2/{split}.parquet", "text", rows)
        write_rows(folder / f"data/conll2003/{split}.parquet", "tagging", rows)
    long = pd.DataFrame({"text": ["The soup is lovely. " * 50], "label": "positive"})
    long.to_parquet(folder / "data/imdb/test.parquet")
    rows = 1 + pd.read_json(FOLDER / "meaning_labels.jsonl", lines=True)["row"].max()
    for split in ("train", "test"):
        pd.DataFrame({"text": ["The soup is lovely. " * 15] * rows}).to_parquet(
            folder / f"long/sst2/{split}.parquet"
        )

    for name in ("Snakefile", "workflow", "scripts", "envs", "profiles"):
        (folder / name).symlink_to(ROOT / name)
    run = {"data": "toy", "victim": "given", "attack": "zeroe"}
    config = {
        "datasets": {"toy": {"task": "text", "test": "data/sst2/test.parquet", "rows": 2}},
        "models": {"given": {"checkpoint": SST2}},
        "attacks": {"zeroe": {"method": "zeroe"}},
        "tables": [{"name": "t", "title": "T", "columns": ["success"], "runs": [run]}],
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_loads_and_gives_its_help(name, tmp_path):
    code, printed = forks.python(FOLDER / name, "--help", cwd=tmp_path)
    assert code == 0 and "usage:" in printed.lower(), printed


def test_the_script_for_textattacks_python_imports_nothing_of_ours():
    nodes = list(ast.walk(ast.parse((FOLDER / "textattack_side.py").read_text("utf-8"))))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    packages = {name.partition(".")[0] for name in names}
    assert "textattack" in packages and not packages & {"subvert", "harness"}


@pytest.mark.parametrize(("command", "rows"), RUNS, ids=lambda value: str(value).split()[0])
def test_a_benchmark_prints_its_table(project, command, rows):
    name, *words = command.split()
    code, printed = forks.run(_with_forked_commands, FOLDER / name, *words, cwd=project)
    assert code == 0, printed[-3000:]
    first_table = re.search(r"(^\|.*\n)+", printed, re.M)[0]
    assert len(first_table.splitlines()) == 2 + rows, printed


def test_the_gpu_benchmark_compiles_code_that_a_search_calls(zoo, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    called = set()

    def compiled(function, **options):
        return lambda *arguments: called.add(function.__name__) or function(*arguments)

    monkeypatch.setattr("torch.compile", compiled)
    victim = zoo.load("bert", "text")
    importlib.import_module("gpu").compile_search(victim)
    list(zoo.prepared_attack("deepwordbug", victim, "text").run(zoo.targets("text", 1)))
    assert called == {"project", "finish"}


def test_the_gpu_benchmark_times_the_exact_check_of_a_survivor(zoo, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    victim = zoo.load("bert", "text")
    victim.network.classifier.bias[0] += 1000  # so that no edit breaks a negative text
    targets = [Target(row, "bad", "negative") for row in range(2)]
    ((_, characters, queries, status, _),) = importlib.import_module("gpu").exact_checks(
        victim, targets, 1
    )
    assert (characters, status) == ("3", "failed") and int(queries) > 100


def test_the_identity_benchmark_times_a_model_and_the_code(project):
    code, printed = forks.python(FOLDER / "identity.py", SST2, cwd=project)
    assert code == 0 and SST2 in printed and "with a warm cache" in printed, printed


def _with_forked_commands(script, *words):
    """The harness would start an interpreter for each `subvert` command."""
    sys.path.insert(0, str(FOLDER))
    import harness

    def peak_megabytes(command, **variables):
        assert command[1:3] == ["-m", "subvert"] and not variables
        process = multiprocessing.get_context("fork").Process(target=_subvert, args=(command[3:],))
        process.start()
        assert forks.ended(process) == 0
        return 0

    if script.name != "tasks.py":  # which tests the harness as it is
        harness.peak_megabytes = peak_megabytes
    forks.run_script(script, *words)


def _subvert(words):
    from subvert.cli import main

    sys.argv = ["subvert", *map(str, words)]
    with open(os.devnull, "w") as sys.stdout:  # noqa: PTH123
        main()
