import json

import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from heads import counting, likes_lovely, with_head
from toy_files import write_rows

import subvert as api
from subvert.training.robust import RobustTrainer


@pytest.mark.exhaustive
def test_the_command_writes_a_better_model_that_transformers_loads(subvert, zoo, tmp_path):
    data, out = write_rows(tmp_path / "rows.csv", "text", 200), tmp_path / "model"
    command = ["harden", zoo.trained("bert", "text"), data, "--out", out, "--limit", 30]
    command += ["--epochs", 6, "--learning-rate", 3e-3]
    code, printed, notes = subvert(*command, "--set", "scalpel.alphabet=x")
    assert code == 0 and (out / "hardening/summary.md").read_text() in printed
    assert notes.index("Columns: text = text, label = label") < notes.index("Training on")

    judged = pd.read_parquet(out / "hardening/after/outcomes.parquet")
    assert len(judged) == 30
    models = json.loads((out / "hardening/summary.json").read_text())["models"]
    before, after = (models[name]["accuracy_under_attack"]["value"] for name in models)
    assert after > before + 0.1 and models["after"]["clean_accuracy"]["value"] > 0.9
    answer = hf.pipeline("text-classification", str(out))("The film is great")
    assert answer[0]["label"] == "positive"
    assert "not an empty folder" in subvert(*command)[2]


@pytest.mark.parametrize(
    "kind",
    [
        "tagging",
        *(
            pytest.param(kind, marks=pytest.mark.exhaustive)
            for kind in ("pair", "single logit", "xlnet")
        ),
    ],
)
def test_every_kind_of_model_can_be_hardened_and_the_original_stays(zoo, tmp_path, kind):
    task = kind if kind in ("pair", "tagging") else "text"
    folder = zoo.trained("xlnet" if kind == "xlnet" else "bert", task)
    pipeline = hf.pipeline("ner" if task == "tagging" else "text-classification", folder)
    model, options = (pipeline.model, pipeline.tokenizer), {}
    if kind == "single logit":
        model, options = with_head(zoo, {"positive": (1, 0)}), {"map_label": {"negative": 0}}
    weights = model[0].get_input_embeddings().weight.clone()
    result = api.harden(
        model,
        write_rows(tmp_path / "train.jsonl", task, 24, seed=0),
        test=write_rows(tmp_path / "test.jsonl", task, 4),
        out=tmp_path / "out",
        training={"epochs": 1},
        **{"max_queries": 5, "defence": "unicode", **options},
    )
    assert torch.equal(model[0].get_input_embeddings().weight, weights)
    assert result.after.clean_accuracy.value == 1
    assert len({audit.summary["model"]["fingerprint"] for audit in result.audits.values()}) == 2
    assert list(result.audits)[2:] == ["before, behind unicode", "after, behind unicode"]


@pytest.mark.parametrize(
    ("defence", "text", "mended"),
    [
        ("unicode", "l\u043ev\u200bely ｆｉlm\u0336 \u202eok", "lovely film ok"),
        ("unicode", "don´t café Москва 👩\u200d🍳 ❤\ufe0f می\u200cخواهم हिन्दी", None),
        ("spelling", "A Lovley, gr3at  fi.lm: BORNIG", "A Lovely, great  film: BORING"),
        ("spelling", "isn't well-made, 4x5 v2.1 @hndle http://exmple.org/pgae 面", None),
    ],
)
def test_a_defence_mends_attacks_and_leaves_good_text(defence, text, mended):
    assert api.defend(text, defence) == (mended or text)


def test_a_defence_stands_in_every_query_and_a_success_gets_past_it():
    function, rows = counting(likes_lovely), [("lovely soup", "good")]
    options = {"attack": "deepwordbug", "max_edits": 1, "verify": "none", "check_meaning": False}
    assert api.attack(function, rows, **options).success_rate.count == 1
    function.batches.clear()
    assert api.attack(function, rows, defence="spelling", **options).success_rate.count == 0
    assert all(api.defend(t, "spelling") == t for batch in function.batches for t in batch)


@pytest.mark.parametrize("task", ["text", "tagging"])
def test_a_white_box_attack_adapts_to_a_defence(zoo, tmp_path, task):
    folder, data = zoo.trained("bert", task), write_rows(tmp_path / "rows.jsonl", task, 6)
    found = api.attack(
        folder, data, defence=["spelling", "unicode"], check_meaning=False, max_queries=60
    ).examples
    assert len(found) > 0
    if task == "text":
        mended = [api.defend(text) for text in found["adversarial_text"]]
        answers = [a["label"] for a in hf.pipeline("text-classification", folder)(mended)]
        assert answers == list(found["adversarial_prediction"]) and set(answers) <= set(tiny.LABELS)


def test_rounds_train_on_each_rows_hardest_texts(zoo, tmp_path, monkeypatch):
    groups, train = [], RobustTrainer.train
    monkeypatch.setattr(RobustTrainer, "train", lambda *a: groups.extend(a[1]) or train(*a))
    model, data = zoo.trained("bert", "text"), write_rows(tmp_path / "rows.csv", "text", 30)
    given = {"out": tmp_path / "m", "limit": 3, "max_edits": 2, "max_queries": 5, "noise": False}
    given["training"] = {"rounds": 2, "rows_per_round": 8}
    with pytest.raises(api.InputError, match="cannot train behind a front end"):
        api.harden(model, data, defence="vocabulary", **given)
    with pytest.raises(api.InputError, match="--unlabelled has no use in --method rounds"):
        api.harden(model, data, unlabelled=["a film"], **given)
    result = api.harden(model, data, **given)
    assert len(groups) == 16 and {g[0].text for g in groups}.isdisjoint(
        result.after.outcomes["text"]
    )
    for clean, *attacked in groups:
        assert attacked and all(a.text != clean.text and a.label == clean.label for a in attacked)
