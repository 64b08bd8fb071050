"""Whole result folders of a release, from tools/build_stored_folders.py. Never write them anew."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from commands import ROOT
from tiny import GOOD

import subvert as api
from subvert.gating.saved_baseline import SavedBaseline
from subvert.models.checkpoints.lineage import base_model_of
from subvert.reporting.noise_loss import losses
from subvert.storage import store

STORED = ROOT / "tests/stored/92f727e"
AUDITS = sorted(p.parent.relative_to(STORED).as_posix() for p in STORED.rglob("outcomes.parquet"))
PROSE = {"conclusions", "next", "caveats", "remarks"}  # a later release may word these otherwise


def keywords(texts):
    return ["positive" if any(word in text for word in GOOD) else "negative" for text in texts]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


def values_in(tree, path=""):
    """Flatten a summary into {path: value}, without its sentences."""
    if not isinstance(tree, dict | list):
        return {path: tree}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {
        place: value
        for key, branch in branches
        if key not in PROSE
        for place, value in values_in(branch, f"{path}/{key}").items()
    }


@pytest.mark.parametrize("folder", AUDITS)
def test_an_audit_gives_every_stored_figure_again(folder):
    stored = values_in(read_json(f"{folder}/summary.json"))
    del stored["/format_version"]
    api.measure(folder)
    again = values_in(read_json(f"{folder}/summary.json"))
    assert {place: again.get(place) for place in stored} == pytest.approx(stored)


def test_an_audits_side_files_are_read_and_none_is_taken_for_a_strangers():
    files = set(Path("audit").rglob("[!.]*"))
    audit = api.measure("audit")
    assert set(Path("audit").rglob("[!.]*")) == files
    assert len(audit.noise) == 24 and audit.examples["meaning_kept"].all()
    assert "4 of 4" in audit.summary["conclusions"]["With no cap"]


def test_an_audits_texts_are_exported_and_replayed():
    assert list(api.export("audit")["label"]) == ["positive"] * 4
    replayed = api.replay("defended", keywords)
    assert replayed.still_fooled.count == replayed.still_fooled.total > 0


def test_a_noise_folder_gives_its_losses_again():
    answers = store.read_table(Path("noise/noise.parquet"), "noise").to_pandas()
    stored = values_in(read_json("noise/noise.json")["losses"])
    again = values_in([asdict(loss) for loss in losses(answers)])
    assert {place: again[place] for place in stored} == pytest.approx(stored)


def test_a_gate_that_passed_opens_as_a_baseline():
    saved = SavedBaseline.named("gate")
    stored = read_json("gate/candidate/summary.json")["accuracy_under_attack"]
    assert saved.audit.accuracy_under_attack.plain() == pytest.approx(stored)
    assert len(saved.audit.noise) == 24


def test_a_new_gate_may_replace_a_stored_one():
    api.gate(keywords, "rows.csv", min_clean_accuracy=0.1, out="gate", quiet=True)
    assert not Path("gate/junit-subvert.xml").exists()
    assert {check["floor"] for check in read_json("gate/gate.json")["checks"]} == {0.1}


def test_a_hardened_model_names_its_base_and_its_audits_give_its_figures():
    assert base_model_of("hardened") == "someone/base"
    stored = read_json("hardened/hardening/summary.json")["models"]
    figures = api.compare(*(f"hardened/hardening/{name}" for name in stored)).figures
    shown = [each["value"] for each in figures if each["figure"] == "Accuracy under attack"]
    assert shown == [model["accuracy_under_attack"]["value"] for model in stored.values()]
