"""No command replaces one of its inputs, or writes into a folder that another run holds."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from heads import likes_lovely
from toy_files import write_rows

import subvert as api
from subvert.storage import disk
from subvert.training.learner import Learner

ROWS = [(f"lovely {number}", "good") for number in range(20)]
QUICK = {"check_meaning": False, "max_queries": 3, "quiet": True}
FLOOR = {"min_clean_accuracy": 0.5, "max_queries": 3, "quiet": True}
BRIEF = {"training": {"epochs": 1}, "limit": 2, "max_edits": 2, "noise": False, **QUICK}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def rows_at(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    if path.endswith(".parquet"):
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=True)
    return path


def dead(texts):
    return [{"bad": 0.9, "good": 0.1}] * len(texts)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    "intruder",
    [
        lambda: api.gate(dead, ROWS, out="g", **FLOOR),
        lambda: api.gate(dead, ROWS, out="g", overwrite=True, **FLOOR),
        lambda: api.attack(likes_lovely, ROWS, out="g", **QUICK),
        lambda: api.noise(likes_lovely, ROWS, out="g", quiet=True),
    ],
    ids=["gate", "gate that overwrites", "attack", "noise"],
)
def test_no_run_gets_into_the_folder_of_a_paused_gate(intruder):
    refusals = []

    def baseline(texts):
        """It is first asked before the gate has begun on either audit."""
        if not refusals:
            try:
                intruder()
                refusals.append("")
            except api.InputError as error:
                refusals.append(str(error))
        return likes_lovely(texts)

    api.gate(likes_lovely, ROWS, baseline=baseline, out="g", **FLOOR)
    assert "Another run is writing" in refusals[0]
    assert json.loads(Path("g/candidate/summary.json").read_text())["clean_accuracy"]["value"] == 1


@pytest.mark.parametrize("baseline", ["g", "g/candidate", "link", "g/candidate/.."])
def test_a_gate_onto_its_own_baseline_is_refused_and_the_pass_stays(subvert, baseline):
    assert api.gate(likes_lovely, ROWS, out="g", **FLOOR)
    Path("link").symlink_to("g")
    before = contents("g")
    with pytest.raises(api.InputError, match="own baseline"):
        api.gate(dead, ROWS, baseline=baseline, out="g", **FLOOR)
    assert subvert("gate", "m", "d.csv", f"--baseline={baseline}", "--out", "g", "--typo")[0] == 2
    assert contents("g") == before


def test_a_pass_does_not_vouch_for_an_audit_that_was_put_in_its_folder_later():
    assert api.gate(likes_lovely, ROWS, out="g", **FLOOR)
    api.attack(likes_lovely, ROWS[:2], out="g/candidate", overwrite=True, **QUICK)
    with pytest.raises(api.InputError, match="has changed since it passed"):
        api.gate(likes_lovely, ROWS, baseline="g", **FLOOR)


def test_a_gate_leaves_no_verdict_in_the_audit_that_is_its_baseline():
    api.attack(likes_lovely, ROWS, out="a", max_edits=1, **QUICK)
    before = contents()
    with pytest.raises(api.InputError, match="own baseline"):
        api.gate(likes_lovely, ROWS, baseline="a", out="a", **FLOOR)
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "data", "options"),
    [
        ("noise", "noise.parquet", {}),
        ("noise", "noise.json", {}),
        ("attack", "outcomes.parquet", QUICK),
        ("attack", "summary.json", QUICK),
        ("attack", "metrics/noise.parquet", QUICK),
        ("gate", "gate.json", FLOOR),
        ("gate", "candidate/outcomes.parquet", FLOOR),
    ],
)
def test_overwrite_never_reaches_the_data(command, data, options):
    before = Path(rows_at(data)).read_bytes()
    with pytest.raises(api.InputError, match="would replace it"):
        getattr(api, command)(
            likes_lovely, Path(data).absolute(), out=".", overwrite=True, **options
        )
    assert Path(data).read_bytes() == before


def test_overwrite_never_reaches_a_list_of_words():
    before = Path(rows_at("noise.parquet")).read_bytes()
    defence = {"defence": "spelling", "words_from": "noise.parquet"}
    with pytest.raises(api.InputError, match="would replace it"):
        api.noise(likes_lovely, ROWS, out=".", overwrite=True, **defence)
    assert Path("noise.parquet").read_bytes() == before


def test_an_audit_of_an_audits_own_texts_does_not_replace_them():
    api.attack(likes_lovely, ROWS, out="a", **QUICK)
    before = contents()
    with pytest.raises(api.InputError, match="would replace it"):
        api.attack(
            likes_lovely, "a/outcomes.parquet", text_column="text", out="a", overwrite=True, **QUICK
        )
    assert contents() == before


@pytest.mark.parametrize(
    "out",
    ["a/outcomes.parquet", "a/metrics/edit_distance.parquet", "rows.jsonl", "link/rows.jsonl"],
)
def test_an_export_replaces_neither_its_audit_nor_its_data(out):
    api.attack(likes_lovely, rows_at("rows.jsonl"), out="a", metric="edit_distance", **QUICK)
    Path("link").symlink_to(".")
    before = contents()
    with pytest.raises(api.InputError, match="would replace it"):
        api.export("a", out, overwrite=True)
    assert contents() == before


@pytest.mark.parametrize(("command", "options"), [("noise", {"quiet": True}), ("gate", FLOOR)])
def test_overwrite_keeps_the_users_own_notes_and_replaces_only_results(command, options):
    Path(f"{command}.md").write_text("my notes")
    for _ in range(2):
        getattr(api, command)(likes_lovely, ROWS, out=".", overwrite=True, **options)
    assert [path.read_text() for path in Path().glob(f"{command}-*")] == ["my notes"]


@pytest.mark.parametrize("command", ["harden", "train"])
@pytest.mark.parametrize("start", ["m", "another"])
def test_a_model_in_the_folder_of_a_killed_run_is_not_replaced(zoo, monkeypatch, command, start):
    run, data = getattr(api, command), write_rows(Path("rows.csv"), "text", 20)
    options = BRIEF if command == "harden" else {"quiet": True}
    model = shutil.copytree(zoo.trained("bert", "text"), "another")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "update", interrupt)
        run(model, data, out="m", **options)
    shutil.copytree(model, "m", dirs_exist_ok=True)
    before = contents("m")
    with pytest.raises(api.InputError, match="Choose another --out"):
        run(start, data, out="m", **options)
    assert contents("m") == before


def test_a_model_that_arrives_during_training_is_not_replaced(zoo, monkeypatch):
    model, update = zoo.trained("bert", "text"), Learner.update

    def copying(*given):
        shutil.copytree(model, "m", dirs_exist_ok=True)
        return update(*given)

    monkeypatch.setattr(Learner, "update", copying)
    with pytest.raises(api.InputError, match="not an empty folder"):
        api.train(model, write_rows(Path("rows.csv"), "text", 8), out="m", quiet=True)
    assert Path("m/model.safetensors").read_bytes() == Path(model, "model.safetensors").read_bytes()


def test_a_run_that_was_killed_while_it_saved_its_model_goes_on(zoo, monkeypatch):
    command = [zoo.base("bert"), write_rows(Path("rows.csv"), "text", 8)]
    move = disk.put_in_place
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            disk,
            "put_in_place",
            lambda a, b: (interrupt if b.name == "config.json" else move)(a, b),
        )
        api.train(*command, out="m", quiet=True)
    assert Path("m/model.safetensors").exists() and not Path("m/config.json").exists()
    api.train(*command, out="m", quiet=True)
    assert Path("m/config.json").exists() and not Path("m/.progress").exists()
