"""Models in memory, pipelines and functions."""

import copy
import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers as hf
import typer
from heads import counting, likes_lovely

import subvert
from subvert.cli import app
from subvert.operations.options import AttackOptions

ROWS = [(example.text, example.label) for example in tiny.examples("text", 8, seed=3)]
LOVELY = [(f"a lovely {thing}", "good") for thing in tiny.THINGS]


def attack(model, rows, **options):
    return subvert.attack(model, rows, **{"check_meaning": False, "quiet": True, **options})


def test_every_form_of_a_model_gives_the_same_outcomes_and_it_comes_back_as_it_was(zoo):
    folder = zoo.trained("bert", "text")
    network = hf.AutoModelForSequenceClassification.from_pretrained(folder, hidden_dropout_prob=0.5)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    pipeline = hf.pipeline("text-classification", network, tokenizer=tokenizer)
    network.train()
    network.classifier.bias.grad = torch.ones(2)
    weights, kinds = copy.deepcopy(network.state_dict()), list(map(type, network.modules()))

    expected = attack(folder, ROWS, max_queries=20).outcomes
    assert (expected["status"] == "success").any()
    for model in (network, (network, tokenizer), pipeline):
        pd.testing.assert_frame_equal(attack(model, ROWS, max_queries=20).outcomes, expected)
    assert all(module.training for module in network.modules())
    assert kinds == list(map(type, network.modules()))
    assert all(torch.equal(weights[name], value) for name, value in network.state_dict().items())
    assert all(parameter.requires_grad for parameter in network.parameters())
    assert [p.grad.tolist() for p in network.parameters() if p.grad is not None] == [[1, 1]]


def test_every_form_of_the_data_gives_the_same_rows():
    frame = pd.DataFrame(LOVELY, columns=["Text", "Label"], index=[9, 7, 5, 3, 1])
    coded = datasets.Dataset.from_dict({"sentence": frame["Text"], "label": [1] * 5})
    coded = coded.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    for data in (frame, frame.to_dict("records"), coded, iter(LOVELY), frame["Text"].tolist()):
        outcomes = attack(likes_lovely, data).outcomes
        assert list(zip(outcomes["text"], outcomes["label"], strict=True)) == LOVELY
    assert len(attack(likes_lovely, coded.select([1, 3])).outcomes) == 2


@pytest.mark.parametrize(
    ("answer", "chosen"),
    [
        (lambda p: "GOOD" if p > 0.5 else "bad", "zeroe"),
        (lambda p: np.int64(p > 0.5), "zeroe"),
        (lambda p: {"label": "good" if p > 0.5 else "bad", "score": 0.9}, "zeroe"),
        (lambda p: p, "scalpel"),
        (lambda p: [1 - p, p], "scalpel"),
        (lambda p: torch.tensor([-3.0, 10 * p - 8]), "scalpel"),
        (lambda p: {"good": p, "bad": 1 - p}, "scalpel"),
        (
            lambda p: [{"label": "good", "score": p}, {"label": "bad", "score": 1 - p}],
            "scalpel",
        ),
    ],
)
def test_a_function_may_answer_in_any_usual_way_and_its_calls_are_counted(answer, chosen):
    function = counting(lambda texts: [answer(a["good"]) for a in likes_lovely(texts)])
    audit = attack(function, LOVELY, labels=["bad", "good"], batch_size=4)
    assert set(audit.outcomes["attack"]) == {chosen}
    assert (audit.clean_accuracy.count, audit.success_rate.count) == (5, 5)
    assert not audit.examples["adversarial_text"].str.contains("lovely").any()
    sent = sum(map(len, function.batches))
    assert sent == audit.outcomes["forward_passes"].sum() == audit.summary["calls"]
    assert max(map(len, function.batches)) == 4


def test_a_function_is_attacked_through_a_proxy_for_labels_alone(zoo):
    pipeline = hf.pipeline("text-classification", zoo.trained("roberta", "text"))
    audit = attack(
        lambda texts: pipeline(texts), ROWS, proxy=zoo.trained("bert", "text"), max_edits=2
    )
    found = audit.examples
    assert set(found["attack"]) == {"scalpel"} and found["proxy_passes"].min() > 0
    answers = [answer["label"] for answer in pipeline(list(found["adversarial_text"]))]
    assert answers == list(found["adversarial_prediction"])
    with pytest.raises(subvert.InputError, match="needs the victim's scores"):
        attack(lambda texts: pipeline(texts), ROWS, attack="deepwordbug")


def test_a_function_gets_both_texts_of_a_pair_and_the_first_never_changes():
    function = counting(lambda pairs: likes_lovely([second for _, second in pairs]))
    assert len(attack(function, [("Rain fell all day", "lovely rain", "good")]).examples) == 1
    assert {first for batch in function.batches for first, _ in batch} == {"Rain fell all day"}


@pytest.mark.parametrize(("options", "errors"), [({}, False), ({"max_queries": 50}, True)])
def test_the_cap_on_calls_holds_and_what_it_cuts_short_is_not_robust(options, errors):
    function = counting(lambda texts: ["good"] * len(texts))
    audit = attack(function, LOVELY, max_calls=31, **options)
    assert 20 < sum(map(len, function.batches)) <= 31
    assert audit.summary["errors"] == 5 * errors
    assert audit.accuracy_under_attack.count == 5 * (not errors)
    with pytest.raises(subvert.InputError, match="need more than max_calls=5"):
        attack(function, LOVELY, max_calls=5)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: [[0.5, float("nan")]] * len(texts), "NaN"),
        (lambda texts: [], "0 answers came back"),
        (lambda texts: [None] * len(texts), "not a label or scores"),
    ],
)
def test_a_function_that_fails_gives_error_rows_for_those_texts_alone(fault, reason):
    def function(texts):
        return fault(texts) if any("soup" in text for text in texts) else likes_lovely(texts)

    outcomes = attack(function, LOVELY).outcomes
    assert list(outcomes["status"]) == ["error", *["success"] * 4]
    assert reason in outcomes["reason"][0]
    assert attack(fault, LOVELY).summary["errors"] == 5


def test_importing_is_light_and_a_wrong_keyword_is_named():
    check = (
        "import sys, subvert, subvert.cli; sys.exit(bool({'torch', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    with pytest.raises(subvert.InputError, match="Unknown setting 'max_edit'"):
        attack(likes_lovely, LOVELY, max_edit=1)


def test_every_option_but_the_batch_sizes_is_a_flag_with_help():
    flags = typer.main.get_command(app).commands["attack"].params
    helped = {flag.name for flag in flags if getattr(flag, "help", None)}
    assert set(AttackOptions.model_fields) - helped == {"batch_tokens", "searches"}


def shouting(texts):
    return ["GOOD" if "lovely" in text else "BAD" for text in texts]


def test_a_chosen_label_is_reached_in_any_letter_case_and_a_mistyped_one_is_refused():
    rows = [*LOVELY, ("dull", "bad")]
    assert attack(shouting, LOVELY, labels=["good", "bad"], to_label="bad").success_rate.count == 5
    assert attack(shouting, rows, from_label="good", to_label="bad").success_rate.count == 5
    with pytest.raises(subvert.InputError, match="has no label 'bda'"):
        attack(shouting, rows, to_label="bda")


def test_what_is_no_answer_is_an_error_and_no_success():
    assert attack(lambda texts: {"labels": shouting(texts)}, ["lovely"]).summary["errors"] == 1
    assert attack(shouting, LOVELY, labels=["good", "poor"]).summary["errors"] == 5
    assert attack(lambda t: pd.DataFrame(likes_lovely(t)), LOVELY).success_rate.count == 5


def test_minus_one_is_a_class_only_when_the_user_says_so():
    rows = [("lovely", 1), ("dull", -1)]
    with pytest.raises(subvert.InputError, match="only the labels 1 and -1"):
        attack(likes_lovely, rows)
    audit = attack(likes_lovely, rows, map_label={-1: "bad", 1: "good"})
    assert list(audit.outcomes["label"]) == ["good", "bad"]
    flags = {"text": ["lovely", "dull"], "good": [1, -1], "bad": [0, -1]}
    audit = attack(likes_lovely, flags, labels=["bad", "good"], positive="good", threshold=0.5)
    assert list(audit.outcomes["reason"].fillna("")) == ["", "unlabelled"]


def test_a_filled_in_review_outlives_a_new_run(tmp_path):
    attack(likes_lovely, LOVELY, out=tmp_path)
    sheet = pd.read_excel(tmp_path / "review.xlsx").assign(same_meaning="yes")
    sheet.to_excel(tmp_path / "review.xlsx", index=False)
    attack(likes_lovely, LOVELY, out=tmp_path, overwrite=True)
    assert set(pd.read_excel(tmp_path / "review.xlsx")["same_meaning"]) == {"yes"}
