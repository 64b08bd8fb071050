"""No command reports, or goes on from, the work of another model, other settings or other code."""

import json
import shutil

import pandas as pd
import pytest
from commands import ROOT
from heads import likes_lovely
from safetensors.torch import load_file, save_file
from toy_files import write_rows

import subvert as api
from subvert.attacks.tpgd import pilot
from subvert.audit import request
from subvert.models.checkpoints.lineage import write_lineage
from subvert.models.hardware.runtime import Runtime
from subvert.models.victims.classifier import Classifier
from subvert.runner.journal import Journal
from subvert.storage import store
from subvert.training import checkpoints
from subvert.training.learner import Learner

QUICK = {"attack": "deepwordbug", "check_meaning": False, "quiet": True}
FLAGS = ("--attack", "deepwordbug", "--no-check-meaning")
LOVELY = [("The film is lovely.", "positive")] * 4


@pytest.fixture
def model(zoo, tmp_path):
    return shutil.copytree(zoo.trained("bert", "text"), tmp_path / "model")


def swap_words(model):
    vocabulary = json.loads((model / "tokenizer.json").read_text("utf-8"))["model"]["vocab"]
    pieces = [vocabulary["lovely"], vocabulary["awful"]]
    weights = load_file(model / "model.safetensors")
    (rows,) = (tensor for name, tensor in weights.items() if "word_embeddings" in name)
    rows[pieces] = rows[pieces[::-1]]
    save_file(weights, model / "model.safetensors")


def cut_from_the_left(model):
    path = model / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"truncation_side": "left"}))


def killed(monkeypatch, command):
    """Stops it when every outcome is in its journal."""
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("subvert.audit.folder.AuditFolder.write_outcomes", interrupt)
        command()


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("change", "named", "part"),
    [(swap_words, "model", "weights"), (cut_from_the_left, "tokenizer", "tokenizer")],
)
def test_a_changed_model_gets_no_old_outcome(subvert, model, tmp_path, change, named, part):
    out = tmp_path / "out"
    assert api.attack(model, LOVELY, out=out, **QUICK).clean_accuracy.count == 4
    moved = shutil.copytree(model, tmp_path / "moved")
    assert api.attack(moved, LOVELY, out=out, **QUICK).summary["model"]["name"] == str(model)
    change(model)
    with pytest.raises(api.InputError, match=f"differs in {named} .*--overwrite"):
        api.attack(model, LOVELY, out=out, **QUICK)
    assert f"has changed in its {part}:" in subvert("replay", out)[1]
    again = api.attack(model, LOVELY, out=out, overwrite=True, **QUICK)
    assert again.clean_accuracy.count == (0 if change is swap_words else 4)


def test_a_killed_gate_does_not_pass_another_model(model, tmp_path, monkeypatch):
    def gate():
        return api.gate(model, LOVELY * 5, min_clean_accuracy=0.5, out=tmp_path / "out", **QUICK)

    killed(monkeypatch, gate)
    assert (tmp_path / "out/candidate/progress.jsonl").read_text().count("\n") > 20
    swap_words(model)
    assert not gate()
    outcomes = pd.read_parquet(tmp_path / "out/candidate/outcomes.parquet")
    assert set(outcomes["status"]) == {"already_wrong"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_overwrite_starts_afresh(model, tmp_path, monkeypatch, overwrite):
    killed(monkeypatch, lambda: api.attack(model, LOVELY, out=tmp_path / "out", **QUICK))
    attacked, keep = [], Journal.keep
    monkeypatch.setattr(
        Journal, "keep", lambda self, new: (attacked.append(o) or o for o in keep(self, new))
    )
    api.attack(model, LOVELY, out=tmp_path / "out", overwrite=overwrite, **QUICK)
    assert len(attacked) == 4 * overwrite


@pytest.mark.parametrize("named", ["bert-attack.masked_lm", "meaning.model", "proxy", "code"])
def test_what_an_attack_brings_along_counts(zoo, model, tmp_path, monkeypatch, named):
    source = zoo.entailment_model() if named == "meaning.model" else zoo.base("bert")
    helper = model if named == "proxy" else shutil.copytree(source, tmp_path / "helper")
    options = {
        "bert-attack.masked_lm": {
            "attack": "bert-attack",
            "settings": {"bert-attack": {"masked_lm": str(helper)}},
        },
        "meaning.model": {
            "keep_meaning": True,
            "settings": {"metrics": {"meaning": {"model": str(helper)}}},
        },
        "proxy": {"attack": "scalpel", "proxy": helper},
        "code": {},
    }[named]
    options = QUICK | options | {"out": tmp_path / "out", "max_queries": 2}
    api.attack(zoo.trained("bert", "text"), LOVELY[:1], **options)
    cut_from_the_left(helper)
    if named == "code":
        monkeypatch.setattr(request, "code_digest", lambda *modules: "other")
    with pytest.raises(api.InputError, match=f"differs in {named} "):
        api.attack(zoo.trained("bert", "text"), LOVELY[:1], **options)


def test_a_proxys_base_counts_for_the_outcomes_and_the_pilot(zoo, model, tmp_path, monkeypatch):
    base = shutil.copytree(zoo.base("bert"), tmp_path / "base")
    write_lineage(model, str(base), {})
    pilots = []
    monkeypatch.setenv("SUBVERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pilot, "measure_layers", lambda *given: pilots.append(1) or {1: 0.9})
    settings = {"tpgd": zoo.quick_settings("tpgd") | {"restarts": 1, "steps": 1}}
    options = QUICK | {"attack": "tpgd", "proxy": model, "settings": settings, "out": tmp_path}
    for _ in range(2):
        api.attack(model, LOVELY[:1], overwrite=True, **options)
    assert len(pilots) == 1
    swap_words(base)
    with pytest.raises(api.InputError, match=r"differs in tpgd\.masked_lm"):
        api.attack(model, LOVELY[:1], **options)
    api.attack(model, LOVELY[:1], overwrite=True, **options)
    assert len(pilots) == 2


def test_a_guessed_base_gets_a_caveat(zoo, model, monkeypatch):
    def caveats():
        proxy = Classifier.load(str(model), Runtime.choose())
        prepared_attack = zoo.prepared_attack(
            "tpgd", zoo.load("bert", "text"), "text", proxy, layer=1
        )
        return " ".join(prepared_attack.describe().caveats)

    assert "base model" not in caveats()
    (model / "subvert.json").unlink()
    monkeypatch.setattr("subvert.attacks.tpgd.attack.masked_lm_name", lambda *_: zoo.base("bert"))
    assert "base model, which its files do not name" in caveats()


@pytest.mark.parametrize("change", [swap_words, cut_from_the_left])
def test_training_does_not_go_on_from_another_base(subvert, zoo, tmp_path, monkeypatch, change):
    base, out = shutil.copytree(zoo.base("bert"), tmp_path / "base"), tmp_path / "out"
    command = ["train", base, write_rows(tmp_path / "d.csv", "text", 40), "--out", out]
    step = Learner.step
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SAVE_SECONDS", 0)
        saved = out / ".progress" / checkpoints.FILE_NAME
        patch.setattr(
            Learner, "step", lambda *given: (interrupt if saved.exists() else step)(*given)
        )
        subvert(*command)
    change(base)
    code, _, error = subvert(*command)
    assert code == 2 and "differs in base model" in error and f"delete {saved}" in error
    saved.unlink()
    assert subvert(*command)[0] == 0


@pytest.fixture
def older(model, tmp_path):
    """An audit with the metadata that the first release wrote."""
    data, out = write_rows(tmp_path / "rows.csv", "text", 4), tmp_path / "out"
    api.attack(model, data, out=out, **QUICK)
    about = store.read_metadata(path := out / "outcomes.parquet", "outcomes")
    sampled = json.loads((ROOT / "tests/stored/1/summary.json").read_text())["model"]["fingerprint"]
    about["victim"]["fingerprint"] = sampled
    about["request"] = {"model": sampled, "seed": 0, "subvert": "0.1.0"}
    store.write_table(path, store.read_table(path, "outcomes"), "outcomes", about)
    return ["attack", model, data, "--out", out, *FLAGS], out


def test_an_older_audit_opens_and_is_neither_called_changed_nor_the_same(subvert, older):
    command, out = older
    for words in (["replay", out], command):
        code, *printed = subvert(*words)
        said = "".join(printed)
        assert code == 2 * (words is command)
        assert "Cannot verify" in said and "--overwrite" in said
        assert not any(claim in said for claim in ("has changed", "differs", "finished already"))
    assert subvert("measure", out, "--metric", "words_changed")[0] == 0
    assert subvert(*command, "--overwrite")[0] == 0
    assert "Cannot verify" not in subvert("replay", out)[1]


def test_an_older_journal_is_not_gone_on_from(subvert, model, tmp_path):
    shutil.copy(ROOT / "tests/stored/1/progress.jsonl", tmp_path)
    command = ["attack", model, write_rows(tmp_path / "d.csv", "text", 2), "--out", tmp_path]
    assert "Cannot verify" in subvert(*command, *FLAGS)[2]
    code, _, notes = subvert(*command, *FLAGS, "--overwrite")
    assert code == 0 and "Going on from" not in notes


def test_a_replay_cannot_tell_whether_a_function_was_this_model(subvert, model, tmp_path):
    def classify(texts):
        names = {"bad": "negative", "good": "positive"}
        return [{names[k]: v for k, v in answer.items()} for answer in likes_lovely(texts)]

    api.attack(classify, LOVELY, out=tmp_path, **QUICK)
    assert "Cannot verify" in subvert("replay", tmp_path, "--model", model)[1]
