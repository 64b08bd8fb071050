"""`harden` delivers a model only if its clean loss is within --max-clean-loss."""

import json
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
from toy_files import write_rows

import subvert as api
from subvert.audit.job import AuditJob
from subvert.hardening.clean_loss import CleanLoss, Validation
from subvert.training.learner import Learner

QUICK = {"noise": False, "max_queries": 2, "max_edits": 2, "quiet": True}
FLAGS = ("--no-noise", "--max-queries", 2, "--max-edits", 2)
BRIEF = {"epochs": 1}


@pytest.fixture(autouse=True)
def in_a_new_folder(zoo, tmp_path, monkeypatch):
    zoo.trained("bert", "text")  # before a test replaces the training step
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def biased(monkeypatch):
    """Make training do nothing but set the first output's bias, so that it is always chosen."""
    steps = []

    def update(self, loss, rate):
        steps.append(rate)
        with torch.no_grad():
            self.network.classifier.bias[0] = 12
        return 0.0

    monkeypatch.setattr(Learner, "update", update)
    return steps


def rows(count, seed=0, label=None):
    return [(row.text, label or row.label) for row in tiny.examples("text", count, seed)]


def model_files(folder):
    return [*Path(folder).rglob("config.json"), *Path(folder).rglob("model.safetensors")]


def test_a_model_that_lost_too_much_is_blended_with_the_old_one(zoo, biased):
    test, old = rows(8, seed=5), zoo.trained("bert", "text")
    result = api.harden(old, rows(60), test=test, out="m", training=BRIEF, **QUICK)
    new = hf.pipeline("text-classification", "m")
    assert [new(text)[0]["label"] for text, _ in test] == [label for _, label in test]
    share = json.loads(Path("m/subvert.json").read_text())["trained_share"]
    bias = hf.AutoModelForSequenceClassification.from_pretrained(old).classifier.bias[0].item()
    assert 0.1 < share < 0.6 and f"{share:.0%}" in result.markdown
    assert new.model.classifier.bias[0].item() == pytest.approx(bias + share * (12 - bias))
    assert api.replay("m/hardening/after").changed == []  # what was judged is what was written


def test_the_goal_may_name_a_label_as_the_data_does(zoo, biased):
    names = {"negative": "down", "positive": "up"}
    data = [(text, names[label]) for text, label in rows(60)]
    options = {"map_label": {"down": "negative", "up": "positive"}, "from_label": "up", **QUICK}
    api.harden(zoo.trained("bert", "text"), data, out="m", training=BRIEF, **options)
    assert model_files("m")


@pytest.mark.parametrize("test_rows", [0, 9, 40])
def test_the_blend_is_chosen_on_rows_that_neither_train_nor_judge(
    zoo, monkeypatch, biased, test_rows
):
    """They come from the test rows if enough are spare, and otherwise from the training rows."""
    monkeypatch.setattr("subvert.hardening.rows._MIN_SPARE", 10)
    from subvert.hardening import job

    trained, chosen_on, answer, blend = set(), set(), Learner.answer, job.blends_within_limit

    def answering(self, examples, *rest, **more):
        trained.update(row.text for row in examples)
        return answer(self, examples, *rest, **more)

    def blending(network, deployed, old, validation, limit):
        chosen_on.update(row.text for row in validation.rows.examples)
        return blend(network, deployed, old, validation, limit)

    monkeypatch.setattr(Learner, "answer", answering)
    monkeypatch.setattr(job, "blends_within_limit", blending)
    given = {"unlabelled": [text for text, _ in rows(70)], "training": BRIEF, **QUICK}
    test = {f"{text} {n}": label for n, (text, label) in enumerate(rows(test_rows, seed=5))}
    if test:
        given |= {"test": list(test.items()), "limit": 8}
    result = api.harden(zoo.trained("bert", "text"), rows(60), out="m", **given)
    assert len(chosen_on & test.keys()) == (32 if test_rows == 40 else 0)
    assert len(chosen_on) >= 4 and len(trained) > 40 and trained.isdisjoint(test)
    assert chosen_on.isdisjoint(trained | set(result.after.outcomes["text"]))


def test_a_loss_that_only_the_judging_rows_show_ends_with_1_and_no_model(subvert, zoo, biased):
    pd.DataFrame(rows(20, label="negative"), columns=["text", "label"]).to_csv("d.csv", index=False)
    command = ["harden", zoo.trained("bert", "text"), "d.csv", "--out", "m", *FLAGS]
    command += ["--test", write_rows(Path("test.csv"), "text", 6)]
    code, _, error = subvert(*command)
    assert code == 1 and "--max-clean-loss" in error and "Traceback" not in error
    assert not model_files("m")
    steps = len(biased)
    assert subvert(*command, "--max-clean-loss", 1)[0] == 0
    assert len(model_files("m")) == 2 and len(biased) == steps  # the training was kept


def test_a_rejected_run_gives_way_to_gentler_settings(zoo):
    given = {"test": rows(6, seed=5), "out": "m", **QUICK}
    model, one_class = zoo.trained("bert", "text"), rows(40, label="negative")
    with pytest.raises(api.TooMuchCleanLoss, match="--max-clean-loss"):
        api.harden(model, one_class, training={"learning_rate": 3e-2}, **given)
    result = api.harden(model, one_class, training={"learning_rate": 1e-6, "epochs": 1}, **given)
    assert result.after.clean_accuracy.value == 1 and len(model_files("m")) == 2


def test_a_model_that_no_blend_can_save_is_not_delivered(zoo, monkeypatch):
    def ruin(self, loss, rate):
        self.network.classifier.bias.data[0] = 1e4

    monkeypatch.setattr(Learner, "update", ruin)
    given = {"test": rows(2, label="negative"), "training": BRIEF, **QUICK}
    with pytest.raises(api.TooMuchCleanLoss):
        api.harden(zoo.trained("bert", "text"), rows(60), out="m", **given)
    assert not model_files("m")


def test_a_goal_does_not_hide_the_loss_of_another_class(zoo, biased):
    given = {"test": rows(8, seed=5), "training": BRIEF, **QUICK}
    with pytest.raises(api.TooMuchCleanLoss):
        api.harden(zoo.trained("bert", "text"), rows(8), out="m", from_label="negative", **given)


def test_a_tagger_that_finds_every_entity_and_false_ones_too_is_not_delivered(zoo, monkeypatch):
    def only_first_tags(self, loss, rate):
        for index, tag in self.network.config.id2label.items():
            self.network.classifier.bias.data[index] -= 100 * (not tag.startswith("B-"))

    model = zoo.trained("bert", "tagging")
    monkeypatch.setattr(Learner, "update", only_first_tags)
    test = [{"tokens": ["Anna", "left", "Oslo"], "tags": ["B-PER", "O", "B-LOC"]}]
    given = {"test": test, "training": BRIEF, **QUICK}
    with pytest.raises(api.TooMuchCleanLoss, match=r"33\.3 points of clean precision"):
        api.harden(model, write_rows(Path("d.jsonl"), "tagging", 4), out="m", **given)


def test_no_model_is_in_the_folder_until_the_last_audit_has_ended(zoo, monkeypatch):
    seen, run = [], AuditJob.run

    def watching(job):
        seen.append(model_files("m"))
        return run(job)

    monkeypatch.setattr(AuditJob, "run", watching)
    given = {"test": rows(2, seed=5), "training": {"epochs": 1}, "defence": "unicode", **QUICK}
    api.harden(zoo.trained("bert", "text"), rows(8), out="m", **given)
    assert seen == [[]] * 4 and len(model_files("m")) == 2


@pytest.mark.parametrize(("judged", "share"), [([0.03], 0.9), ([0.04, 0.02], 0.7)])
def test_the_cautious_blend_is_taken_only_if_the_judging_rows_refuse_the_first(
    zoo, monkeypatch, biased, judged, share
):
    def giving(*values):
        losses = (CleanLoss(value, "clean accuracy") for value in values)
        return lambda *_: next(losses)

    # The validation rows' losses with 100, 90, 80 and 70% of the trained weights.
    monkeypatch.setattr(Validation, "loss_of", giving(0.035, 0.025, 0.02, 0.01))
    monkeypatch.setattr("subvert.hardening.job.judged_loss", giving(*judged))
    old = zoo.trained("bert", "text")
    result = api.harden(old, rows(20), test=rows(2, seed=5), out="m", training=BRIEF, **QUICK)
    load = hf.AutoModelForSequenceClassification.from_pretrained
    before, after = (load(folder).classifier.bias[0].item() for folder in (old, "m"))
    assert result.trained_share == share and after == pytest.approx(before + share * (12 - before))
    assert api.replay("m/hardening/after").changed == []
