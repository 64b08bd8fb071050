"""`harden --defence vocabulary` trains behind a front end, and serves what it judged."""

import json
import string
from dataclasses import astuple

import pytest
import tiny
import transformers as hf
from toy_files import write_rows
from transformers.pipelines.pt_utils import KeyDataset

import subvert as api
from subvert.errors import InputError
from subvert.hardening.result import WITHOUT_FRONT_END
from subvert.training.consistency import Objective

PLAN = {"epochs": 1, "max_clean_loss": 1}
QUICK = {"limit": 2, "noise": False, "max_queries": 5, "max_edits": 2, "quiet": True}


def rows(count, seed=0):
    return [(f"{row.text} Zorblax", row.label) for row in tiny.examples("text", count, seed)]


@pytest.fixture(scope="module")
def hardened(zoo, tmp_path_factory):
    given = {"test": rows(4, seed=3), "training": PLAN, "defence": "vocabulary", "noise": False}
    out = tmp_path_factory.mktemp("hardened")
    return api.harden(zoo.trained("bert", "text"), rows(24), out=out, quiet=True, **given)


def test_the_figure_is_what_the_served_model_does_under_every_edit(hardened):
    served, held = api.load(hardened.folder), 0
    for text, label in rows(4, seed=3):
        edits = {
            text[:at] + new + text[at + cut :]
            for at in range(len(text) + 1)
            for cut in (0, 1)
            for new in ["", *string.printable[:95]]
        }
        one_of_each = {served.front_end(edit): edit for edit in edits}.values()
        held += {answer["label"] for answer in served(one_of_each, batch_size=64)} == {label}
    figure = hardened.one_edit_accuracy["after"]
    assert figure.basis == "exact" and figure.value == held / 4 > 0


def test_the_card_and_the_summary_give_the_weights_alone(hardened):
    card = (hardened.folder / "README.md").read_text()
    assert "subvert.load" in card and f"| {WITHOUT_FRONT_END} | at most" in card
    models = json.loads((hardened.folder / "hardening/summary.json").read_text())["models"]
    assert list(models) == ["before", "after", WITHOUT_FRONT_END]
    behind = [bool(audit.figures.model.front_end) for audit in hardened.audits.values()]
    assert behind == [False, True, False]


def test_every_way_to_give_the_model_applies_its_front_end(hardened):
    served, row = api.load(hardened.folder), [("The f1lm is aw ful", "negative")]
    assert served.front_end("Zorblx") == api.front_end(hardened.folder)("Zorblx") == "zorblax"
    assert served(row[0][0]) == served.pipeline("the film is awful") != served.pipeline(row[0][0])
    assert served(KeyDataset([{"text": row[0][0]}], "text")) == served(row[0][0])
    for model in (hardened.folder, served):
        audit = api.attack(model, row, check_meaning=False, **QUICK)
        assert audit.figures.model.front_end and audit.clean_accuracy.value == 1
    assert api.replay(hardened.folder / "hardening/after").changed == []


def test_a_model_keeps_its_front_end_when_it_is_hardened_again(hardened, tmp_path):
    others = [(row.text, row.label) for row in tiny.examples("text", 12)]
    api.harden(hardened.folder, others, out=tmp_path, training=PLAN, **QUICK)
    files = [(folder / "front_end.json").read_text() for folder in (tmp_path, hardened.folder)]
    assert files[0] == files[1]
    given = {"defence": "vocabulary", "own_word": "zelle", **QUICK}
    with pytest.raises(InputError, match="already has a front end"):
        api.harden(hardened.folder, others, out=tmp_path / "more", **given)


def test_a_decoder_is_trained_and_served_on_a_text_with_no_words(zoo, tmp_path):
    given = {"test": rows(2, seed=3), "training": PLAN, "defence": "vocabulary", **QUICK}
    api.harden(zoo.trained("gpt2", "text"), [("!!!", "positive")], out=tmp_path, **given)
    assert api.load(tmp_path)("!!!")[0]["label"] in tiny.LABELS


def test_both_texts_of_a_pair_are_trained_on_as_readings(zoo, tmp_path, monkeypatch):
    trained, loss = [], Objective.loss
    monkeypatch.setattr(Objective, "loss", lambda *a: trained.extend(a[2]) or loss(*a))
    data, out = write_rows(tmp_path / "rows.jsonl", "pair", 16), tmp_path / "model"
    given = {"training": PLAN, "defence": "vocabulary", **QUICK}
    api.harden(zoo.trained("bert", "pair"), data, out=out, **given)
    served = api.load(out)
    for original, clean, edited in trained:
        assert clean.text == served.front_end(original.text) != original.text
        assert {row.context for row in (clean, *edited)} == {served.front_end(original.context)}
    assert any(astuple(row.clean) != astuple(row.edited[0]) for row in trained)
    pair = {"text": "Anna lik es the soup.", "text_pair": "The soup is gr3at!"}
    read = {"text": "anna likes the soup", "text_pair": "the soup is great"}
    assert served(pair) == hf.pipeline("text-classification", str(out))(read)
    assert served(pair["text"], text_pair=pair["text_pair"]) == [served(pair)]


def test_a_tagger_and_another_language_are_refused(zoo, tmp_path):
    given = {"out": tmp_path / "model", "defence": "vocabulary", **QUICK}
    tagged = write_rows(tmp_path / "rows.jsonl", "tagging", 8)
    with pytest.raises(InputError, match="names that a tagger must find"):
        api.harden(zoo.trained("bert", "tagging"), tagged, **given)
    german = [(f"Der Film {n} ist nicht sehr gut", tiny.LABELS[n % 2]) for n in range(12)]
    with pytest.raises(InputError, match="reads English"):
        api.harden(zoo.trained("bert", "text"), german, **given)
    assert not list(tmp_path.glob("model/*"))
