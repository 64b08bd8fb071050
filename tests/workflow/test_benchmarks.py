"""The benchmarks at toy size, and the pages that show their records. Nothing here is timed."""

import ast
import importlib
import json
import multiprocessing
import os
import re
import shlex
import sys

import forks
import pandas as pd
import pytest
from commands import ROOT
from hub_names import link_tiny_models
from toy_files import write_rows

from subvert.records import Target

FOLDER = ROOT / "benchmarks"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


# Each with the rows of its table. The rest need TextAttack, real data or a long run.
RUNS = [
    ("gate-errors --trials 1", 6),
    slow("charmer --rows 1", 2),
    slow("one-edit --model DistilBERT", 1),
    slow("gpu --rows 2 --single-rows 1 --checks 1 --layers 1 --width 32 --attack scalpel", 1),
    slow("meaning-check", 3),
    slow("papers --rows 1", 2),
]


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


@pytest.fixture(scope="module")
def project(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")
    link_tiny_models(zoo, folder)
    for name in ("data/sst2", "data/conll2003", "long/sst2"):
        (folder / name).mkdir(parents=True)
    for split, rows in (("train", 64), ("test", 212)):  # the first 200 test rows are set aside
        write_rows(folder / f"data/sst2/{split}.parquet", "text", rows)
        write_rows(folder / f"data/conll2003/{split}.parquet", "tagging", rows)
    rows = 1 + pd.read_json(FOLDER / "meaning_labels.jsonl", lines=True)["row"].max()
    for split in ("train", "test"):
        pd.DataFrame({"text": ["The soup is lovely. " * 15] * rows}).to_parquet(
            folder / f"long/sst2/{split}.parquet"
        )
    return folder


@pytest.mark.parametrize(("command", "rows"), RUNS, ids=lambda value: str(value).split()[0])
def test_a_benchmark_prints_its_table_and_records_its_command(project, command, rows):
    name, *options = command.split()
    data = "long" if name == "meaning-check" else "data"
    code, printed = forks.run(_with_forked_commands, data, name, *options, cwd=project)
    assert code == 0, printed[-3000:]
    first_table = re.search(r"(^\|.*\n)+", printed, re.M)[0]
    assert len(first_table.splitlines()) == 2 + rows, printed
    stored = (project / "results/measurements/records").iterdir()
    commands = [json.loads(file.read_text("utf-8"))["command"] for file in stored]
    assert (name, options) in map(_name_and_options, commands)


def test_the_pages_show_the_records_as_they_are(module):
    """To mend a failure, run `make bench-publish`."""
    records = module("records")
    pages = records.pages()
    for path, page in pages.items():
        assert records.with_records(page) == page, path.name
    shown = {name for page in pages.values() for name in records.SHOWN.findall(page)}
    assert shown == {file.stem for file in records.PUBLISHED.iterdir()}


def test_each_benchmark_needs_only_the_data_and_takes_its_records_options(module):
    records, runner = module("records"), module("run")
    published = [records.Record.published(file.stem) for file in records.PUBLISHED.iterdir()]
    runs = [(name, []) for name in runner.BENCHMARKS]
    for name, options in runs + [_name_and_options(record.command) for record in published]:
        runner.command_of(name, ROOT).make_context(name, options)  # parses, and runs nothing


def test_a_benchmark_asks_for_the_data_before_it_starts(module, monkeypatch):
    monkeypatch.delenv("DATA", raising=False)
    with pytest.raises(SystemExit, match="Set DATA"):
        module("run").main("charmer")


def test_the_script_for_textattacks_python_imports_nothing_of_ours():
    nodes = list(ast.walk(ast.parse((FOLDER / "textattack_side.py").read_text("utf-8"))))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    packages = {name.partition(".")[0] for name in names}
    assert "textattack" in packages and not packages & {"subvert", "harness"}


def test_the_gpu_benchmark_compiles_code_that_a_search_calls(zoo, module, monkeypatch):
    called = set()

    def compiled(function, **options):
        return lambda *arguments: called.add(function.__name__) or function(*arguments)

    monkeypatch.setattr("torch.compile", compiled)
    victim = zoo.load("bert", "text")
    module("gpu").compile_search(victim)
    list(zoo.prepared_attack("deepwordbug", victim, "text").run(zoo.targets("text", 1)))
    assert called == {"project", "finish"}


def test_the_gpu_benchmark_times_the_exact_check_of_a_survivor(zoo, module):
    victim = zoo.load("bert", "text")
    victim.network.classifier.bias[0] += 1000  # so that no edit breaks a negative text
    targets = [Target(row, "bad", "negative") for row in range(2)]
    ((_, characters, queries, status, _),) = module("gpu").exact_checks(victim, targets, 1)
    assert (characters, status) == ("3", "failed") and int(queries) > 100


def _name_and_options(command):
    make, target, *assignments = shlex.split(command)
    assert (make, target) == ("make", "bench")
    variables = dict(each.split("=", 1) for each in assignments)
    return variables["ONLY"], shlex.split(variables.get("ARGS", ""))


def _with_forked_commands(data, *words):
    """The harness would start an interpreter for each `subvert` command."""
    sys.path.insert(0, str(FOLDER))
    import harness

    def run(command, **variables):
        assert command[1:3] == ["-m", "subvert"] and not variables
        process = multiprocessing.get_context("fork").Process(target=_subvert, args=(command[3:],))
        process.start()
        assert forks.ended(process) == 0
        return harness.Usage(1, 0)

    harness.run, os.environ["DATA"] = run, data
    forks.run_script(FOLDER / "run.py", *words)


def _subvert(words):
    from subvert.cli import main

    sys.argv = ["subvert", *map(str, words)]
    with open(os.devnull, "w") as sys.stdout:  # noqa: PTH123
        main()
