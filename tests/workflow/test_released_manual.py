"""A program that follows the manual of an earlier release still works.

tests/released has a folder for each release, with the code blocks of its manual and the names
that it gave. Never edit them. A name may go only if CHANGELOG.md says what to do without it.
"""

import re

import pandas as pd
import pytest
import typer
import yaml
from commands import ROOT
from manual import (
    RECIPE,
    blocks,
    commands,
    install_plug_ins,
    plan_configs,
    run_commands,
    run_python,
    run_recipe,
    unredirected,
)

import subvert as api
from subvert.attacks.catalogue import ATTACKS
from subvert.cli import app, options
from subvert.operations.options import AttackOptions
from subvert.records import Task

RELEASED = ROOT / "tests/released"
PLUG_INS = sorted(RELEASED.glob("*/own-attack.md"))
PAGES = sorted(set(RELEASED.glob("*/*.md")) - set(PLUG_INS))
COMMANDS = typer.main.get_command(app).commands


def name_of(path):
    return path.relative_to(RELEASED).as_posix()


def each_page(pages, language=r"\w+"):
    return pytest.mark.parametrize("page", [p for p in pages if blocks(p, language)], ids=name_of)


def python_blocks(are_recipes):
    """Blocks that need a model are slow. The others check the names that they use as they run."""
    return [
        pytest.param(
            page,
            block,
            id=f"{name_of(page)}-{number}",
            marks=[pytest.mark.exhaustive] * (are_recipes or "MODEL" in block),
        )
        for page in PAGES
        for number, block in enumerate(blocks(page, "python"))
        if block.startswith(RECIPE) == are_recipes
    ]


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/names.yaml")), ids=name_of)
def test_a_name_that_has_gone_is_in_the_changelog(path):
    released = yaml.safe_load(path.read_text())
    gone = [name for name in released["python"] if not hasattr(api, name)]
    for command, flags in released["flags"].items():
        known = {flag for p in COMMANDS[command].params for flag in (*p.opts, *p.secondary_opts)}
        gone += [flag for flag in flags if flag not in known]
    for attack, names in released["settings"].items():
        gone += [name for name in names if name not in ATTACKS[attack].Settings.model_fields]
    quoted = " ".join(re.findall(r"`[^`]+`", (ROOT / "CHANGELOG.md").read_text()))
    assert [name for name in gone if not re.search(rf"(?<![\w-]){name}(?![\w-])", quoted)] == []


@each_page(PAGES, "sh")
def test_the_flags_and_their_values_are_accepted(page):
    for _, name, *words in (words for words in commands(page) if words[0] == "subvert"):
        flags = COMMANDS[name].make_context(name, unredirected(words)).params
        given = options.given({key: value or None for key, value in flags.items()}, AttackOptions)
        parsed = AttackOptions.parse(given)
        for attack in {*parsed.attack, *parsed.settings}:
            parsed.plan(attack, Task.TEXT, has_proxy=True)


@pytest.mark.exhaustive
@pytest.mark.hub  # for Harper
@each_page(PAGES, "sh")
def test_commands(page, project, subvert):
    run_commands(page, project, subvert)


@each_page(PAGES, "yaml")
def test_configs(page):
    plan_configs(page)


@pytest.mark.parametrize(("page", "block"), python_blocks(are_recipes=False))
def test_python(page, block, project, endpoint):
    run_python(block, endpoint)


@pytest.mark.parametrize(("page", "block"), python_blocks(are_recipes=True))
def test_recipes(page, block, project, subvert):
    run_recipe(block, page, project, subvert)


@each_page(PLUG_INS)
def test_plug_ins(page, project, subvert, tmp_path, monkeypatch):
    install_plug_ins(page, tmp_path / "site", monkeypatch)
    flags = ["--attack", "stutter", "--metric", "shouting", "--no-check-meaning", "--no-noise"]
    code, printed, error = subvert("attack", "MODEL", "train.csv", "--out", "audit", *flags)
    assert code == 0 and "Added marks" in printed, error
    assert "success" in set(pd.read_parquet("audit/outcomes.parquet")["status"])
