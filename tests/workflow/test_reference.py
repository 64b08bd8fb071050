"""The manual's generated pages are current, and its table of TextAttack's recipes is true."""

import re
import runpy

import pytest
from commands import ROOT

import subvert as api
from subvert.attacks.catalogue import ATTACKS, NEAREST_TO_RECIPE
from subvert.metrics.catalogue import METRICS


def test_the_pages_of_flags_and_settings_are_current():
    pages = runpy.run_path(str(ROOT / "tools/reference.py"))["pages"]()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert len(pages) == 2 and not stale, "Run: python tools/reference.py"


@pytest.mark.parametrize("registry", [ATTACKS, METRICS], ids=["attacks", "metrics"])
def test_every_setting_has_help(registry):
    fields = [f for name in registry.ours for f in registry[name].Settings.model_fields.items()]
    assert fields and [key for key, field in fields if not field.description] == []


def test_the_table_of_recipes_agrees_with_the_catalogue():
    section = (ROOT / "docs/textattack.md").read_text("utf-8").split("## ")[1]
    table = {
        recipe: recipe if ours == "the same name" else None if ours == "none" else ours.strip("`")
        for recipes, ours in re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.M)
        for recipe in re.findall(r"`(.*?)`", recipes)
    }
    assert {k: v for k, v in table.items() if k not in ATTACKS.ours} == NEAREST_TO_RECIPE
    assert {ours.split()[0] for ours in table.values() if ours} <= set(ATTACKS.ours)


@pytest.mark.parametrize(
    ("name", "advice"),
    [("CLARE", "nearest .* bae"), ("seq2sick", "none like it"), ("textfoler", "'textfooler'")],
)
def test_an_unknown_attack_points_to_our_nearest(name, advice):
    with pytest.raises(api.InputError, match=advice):
        api.attack("model", ["a"], attack=name)
